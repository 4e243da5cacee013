"""Keeps fitted results, since fitting a long list costs far more than the rest of a cached call."""

from collections.abc import Callable, Hashable

from cachetools import FIFOCache

from xgate.model.record import Record
from xgate.tools.fitting import fit
from xgate.tools.table import Arguments

MOST_BYTES = 2 * 2**20
KEY_BYTES = 2000  # about the most that a version and the arguments take


class Fitted:
    def __init__(self) -> None:
        self._kept: FIFOCache[Hashable, bytes] = FIFOCache(
            MOST_BYTES, lambda answer: len(answer) + KEY_BYTES
        )

    def get(self, version: Hashable, arguments: Arguments, build: Callable[[], Record]) -> bytes:
        """`version` names the cached value that `build` reads, and changes whenever that does."""
        answer = self._kept.get((version, arguments))
        if answer is None:
            answer = self._kept[version, arguments] = fit(build())
        return answer
