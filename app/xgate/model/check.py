"""The outcome of looking at one thing that the gateway depends on."""

from xgate.model.record import Record

OK, OFF = "ok", "off"


class Check(Record, frozen=True):
    name: str
    state: str  # OK, OFF, or one word for the trouble: blocked, throttled, changed, down...
    detail: str = ""  # what was seen, in our own words and with no secret
    fix: str = ""  # what to do about it
