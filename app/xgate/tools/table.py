"""What a tool is. One entry puts it on MCP, stdio, REST, OpenAPI and `xgate call`."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import msgspec

from xgate.config.tenants import Caller, Scope
from xgate.model.record import Record
from xgate.tools.schemas import Schema, flat_schema

A = TypeVar("A", bound="Arguments")

Progress = Callable[[str], Awaitable[None]]
HungUp = Callable[[], bool]  # whether the caller has closed its connection


class Arguments(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A tool's arguments. Describe and bound each with `Annotated[..., msgspec.Meta(...)]`.

    `__post_init__` may raise InvalidArgument; it runs before the call is admitted.
    """


class Call(msgspec.Struct, frozen=True, gc=False):
    caller: Caller
    request_id: str
    deadline: float  # on the event loop's clock
    progress: Progress | None  # set when the client can be told how a slow tool is getting on
    hung_up: HungUp | None = None


@dataclass(frozen=True, kw_only=True)
class Tool(Generic[A]):
    name: str
    title: str
    description: str
    arguments: type[A]
    result: type[Record]
    run: Callable[[Call, A], Awaitable[Record]]
    # Tried first: the result if memory has it, which spares the call its deadline timer.
    # Bytes are a result that has been fitted already.
    at_hand: Callable[[Caller, A], Record | bytes | None] | None = None
    scope: Scope = "read"
    offered: Callable[[Caller], bool] | None = None  # for a tool that needs some set-up
    slow: bool = False  # answered on a stream, with progress, and never on the direct lane
    # The longest that its work takes, if that goes on after the call. Such a tool must answer
    # by `Call.deadline` itself, saying that it is still running.
    run_seconds: float = 0
    read_only: bool = True
    destructive: bool = False
    idempotent: bool = True

    def allows(self, caller: Caller) -> bool:
        return self.scope in caller.scopes and (self.offered is None or self.offered(caller))

    @cached_property
    def input_schema(self) -> Schema:
        return flat_schema(self.arguments, for_input=True)

    @cached_property
    def output_schema(self) -> Schema:
        return flat_schema(self.result, for_input=False)


AnyTool = Tool[Any]
