"""Spend and a watch, made before a drill and looked for after it."""

import secrets


class Keepsakes:
    @classmethod
    async def of(cls, scene):
        self = cls()
        self._scene, self._topic = scene, f"topic{secrets.token_hex(4)}"
        await scene.client.call("grok_x_search", query=self._topic)
        self._spent = await self._spend()
        self._delivered = scene.research.post(self._topic).id
        assert self._spent > 0
        assert await self._watch(query=self._topic) == [self._delivered]
        return self

    async def checked(self, row):
        """`row`, with the promises that both were kept."""
        new = self._scene.research.post(self._topic).id
        row.promises |= {
            "spend is kept": await self._spend() == self._spent,
            "a watch's last delivery is kept": await self._watch(action="replay")
            == [self._delivered],
            "the watch gives only what is new": await self._watch() == [new],
        }
        row.seen += "" if row.broken else "; spend and a watch kept"
        return row

    async def _spend(self):
        return (await self._scene.client.call("status"))["spend"]["grok"]["spent_usd"]

    async def _watch(self, **arguments):
        delivery = await self._scene.client.call("watch_tweets", name=self._topic, **arguments)
        return [post["id"] for post in delivery["tweets"]]
