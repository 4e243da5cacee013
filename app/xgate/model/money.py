"""Money is counted in whole ticks, xAI's unit, so that sums are exact."""

from typing import Literal

TICKS_PER_USD = 10**10
MOST_TICKS = 2**53  # Lua counts exactly up to here: about $900,000

Service = Literal["grok", "x_api"]
SERVICES: tuple[Service, ...] = ("grok", "x_api")
SERVICE_NAMES = {"grok": "Grok", "x_api": "X API"}


def to_ticks(usd: float) -> int:
    return min(round(usd * TICKS_PER_USD), MOST_TICKS)


def to_usd(ticks: int) -> float:
    return ticks / TICKS_PER_USD


def dollars(ticks: int) -> str:
    """For people: cents, or finer when cents would hide something."""
    return "$" + f"{to_usd(ticks):.4f}".removesuffix("0").removesuffix("0")
