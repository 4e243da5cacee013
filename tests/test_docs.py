"""The manual says what the code does."""

import re
from pathlib import Path

import pytest

from tests import reference
from xgate.config.settings import Settings, variable_name
from xgate.config.tenants_file import parse_tenants
from xgate.model.faults import Fault
from xgate.model.post import Post

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


async def test_the_tool_reference_is_current(world):
    assert text_of("docs/tools.md") == await reference.page_as_it_should_be(world)


def test_every_field_of_a_post_and_every_error_code_is_explained():
    names = [*Post.__struct_fields__, *(fault.code for fault in Fault.__subclasses__())]
    assert [name for name in names if f"`{name}`" not in text_of("docs/tools.md")] == []


def test_every_setting_is_listed_with_its_default():
    listed = dict(re.findall(r"\| `([A-Z_]+)`[^|]* \| ([^|]+) (?=\|)", text_of("docs/settings.md")))
    fields = {variable_name(f.validation_alias or n): f for n, f in Settings.model_fields.items()}
    assert listed.keys() == fields.keys()
    for variable, field in fields.items():
        if field.default not in (None, ()):
            assert listed[variable].lower() == f"`{field.default}`".lower(), variable


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_links_to_files_that_exist_and_shows_valid_tenants(page):
    text = page.read_text(encoding="utf-8")
    links = re.findall(r"\]\((?!https?:|#)([\w./-]+)[^)]*\)", re.sub(r"`[^`\n]*`", "", text))
    assert [link for link in links if not (page.parent / link).exists()] == []
    for example in re.findall(r"```toml\n(\[tenants\..*?)```", text, re.DOTALL):
        assert parse_tenants(example, page).by_name
