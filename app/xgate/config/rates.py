"""Rates such as `600/minute`, and the token buckets that enforce them."""

import re
from dataclasses import dataclass
from typing import NamedTuple

PERIODS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400}
RATE = re.compile(r"\s*([0-9]{1,10})\s*/\s*(second|minute|hour|day)s?\s*", re.IGNORECASE)


class Bucket(NamedTuple):
    size: float
    per_second: float


@dataclass(frozen=True, slots=True)
class Rate:
    count: int
    period: str

    @classmethod
    def parse(cls, text: object) -> "Rate":
        match = RATE.fullmatch(text) if isinstance(text, str) else None
        if match is None or int(match[1]) == 0:
            raise ValueError('expected a rate such as "600/minute" (second, minute, hour or day)')
        return cls(int(match[1]), match[2].lower())

    def __str__(self) -> str:
        return f"{self.count}/{self.period}"

    def with_burst(self, burst: int | None) -> Bucket:
        """A caller's bucket: this rate on average, and `burst` (or one period's worth) at once."""
        return Bucket(burst or self.count, self.count / PERIODS[self.period])

    def as_ceiling(self) -> Bucket:
        """A source's bucket: its size and one period's refill together stay within this rate."""
        size = max(1, self.count // 3)
        return Bucket(size, max(1, self.count - size) / PERIODS[self.period])
