"""The time is handed in, so that tests can move it."""

from collections.abc import Callable

Clock = Callable[[], float]  # Unix seconds
