"""Turns requests that arrive together into one trip."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from xgate.telemetry.background import Background

Item = TypeVar("Item")
Answer = TypeVar("Answer")


class Batcher(Generic[Item, Answer]):
    """One batch is in flight at a time. Whatever arrives meanwhile forms the next.

    `send` gives an answer or an exception for each item, in order.
    """

    def __init__(
        self,
        send: Callable[[list[Item]], Awaitable[Sequence[Answer | Exception]]],
        background: Background,
    ) -> None:
        self._send = send
        self._background = background
        self._items: list[Item] = []
        self._waiters: list[asyncio.Future[Answer]] = []
        self._loop = asyncio.get_running_loop()
        self._sending = False

    def ask(self, item: Item) -> asyncio.Future[Answer]:
        waiter: asyncio.Future[Answer] = self._loop.create_future()
        self._items.append(item)
        self._waiters.append(waiter)
        if not self._sending:
            self._sending = True
            self._background.start(self._send_all())
        return waiter

    async def _send_all(self) -> None:
        try:
            while self._items:
                items, waiters = self._items, self._waiters
                self._items, self._waiters = [], []
                try:
                    answers = await self._send(items)
                except Exception as error:
                    answers = [error] * len(items)
                for waiter, answer in zip(waiters, answers, strict=True):
                    if waiter.done():  # its caller left
                        continue
                    if isinstance(answer, Exception):
                        waiter.set_exception(answer)
                    else:
                        waiter.set_result(answer)
        finally:
            self._sending = False
