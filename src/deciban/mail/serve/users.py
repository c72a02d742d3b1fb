"""Choosing a user's filter in a worker, where nothing may wait for the database."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from time import monotonic

from deciban.mail.filter import Filter
from deciban.mail.personal import Crowd, Person, canonical_name
from deciban.mail.personal.crowd import BUDGET_BYTES
from deciban.mail.personal.person import EMPTY

from .log import cause, log

# A layer that is not in memory is waited for this long, while other requests go on.
_LOAD_SECONDS = 1.0
_REFRESH_SECONDS = 0.4


class Users:
    def __init__(self, site_filter: Filter, memory_bytes: int | None = None) -> None:
        """Made before the workers are forked, so that they share the layers loaded here."""
        self._site_filter = site_filter
        self._crowd = Crowd(site_filter.site.database, memory_bytes or BUDGET_BYTES)
        if not site_filter.site.away:
            self._crowd.refresh()
        self._refreshed = -_REFRESH_SECONDS
        self._loader = ThreadPoolExecutor(1)  # its thread starts on first use, in a worker

    def refresh(self) -> None:
        if monotonic() >= self._refreshed + _REFRESH_SECONDS:
            self._crowd.refresh()
            self._refreshed = monotonic()

    async def filter_for(self, user: str) -> Filter:
        name = canonical_name(user)
        if (layer := self._crowd.held(name)) is None:
            loading = asyncio.wrap_future(self._loader.submit(self._crowd.load, name))
            try:
                layer = await asyncio.wait_for(loading, _LOAD_SECONDS)
            except Exception as error:  # the message still gets the site's verdict
                log("user-unreadable", user=name, cause=cause(error))
                layer = EMPTY
        shared = self._site_filter
        if layer is EMPTY:
            return shared
        return shared.for_person(Person(shared.site.database, name, layer))
