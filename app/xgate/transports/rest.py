"""REST: POST /api/v1/{tool}, with the arguments as a JSON object."""

from typing import Any

import msgspec

from xgate.config.tenants import Caller
from xgate.model.faults import InvalidArgument
from xgate.tools.dispatcher import Dispatcher
from xgate.tools.table import HungUp

PREFIX = "/api/v1/"

_decode = msgspec.json.Decoder(dict[str, Any]).decode


async def call_as_json(
    dispatcher: Dispatcher,
    caller: Caller,
    tool: str,
    arguments: dict[str, Any],
    patient: bool = False,
    hung_up: HungUp | None = None,
) -> bytes:
    answer = await dispatcher.call(caller, tool, arguments, patient=patient, hung_up=hung_up)
    return answer if isinstance(answer, bytes) else msgspec.json.encode(answer)


def arguments_in(body: bytes) -> dict[str, Any]:
    try:
        return _decode(body.decode("utf-8-sig").strip() or "{}")
    except (msgspec.MsgspecError, ValueError) as error:
        raise InvalidArgument(f"The body must be a JSON object of arguments: {error}.") from None
    except RecursionError:
        raise InvalidArgument("The body is nested too deeply.") from None
