"""The tools that find posts and read around them."""

from xgate.services.research.parts import Research
from xgate.tools.search import search_tools
from xgate.tools.surroundings import surrounding_tools
from xgate.tools.table import AnyTool
from xgate.tools.watches import watch_tool


def research_tools(research: Research) -> list[AnyTool]:
    tools = search_tools(research.searches, research.profiles)
    tools += surrounding_tools(research.threads, research.profiles, research.pictures)
    return [*tools, watch_tool(research.watches)]
