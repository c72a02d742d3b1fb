"""Take in a shared state's changes on a thread, so that scoring never waits for the network."""

import os
import threading
import time
import weakref
from collections.abc import Callable

from deciban.errors import DecibanError


class Follower:
    """Calls the method `refresh` every few `seconds`, for as long as its object lives."""

    def __init__(
        self, refresh: Callable[[], None], seconds: float, problem: Exception | None
    ) -> None:
        self._refresh, self._seconds = weakref.WeakMethod(refresh), seconds
        self._process = 0
        self.problem = str(problem) if problem else None  # why the last call failed
        self.keep_running()

    def keep_running(self) -> None:
        """A forked process needs a thread of its own."""
        if self._process != os.getpid():
            self._process = os.getpid()
            threading.Thread(target=self._follow, daemon=True).start()

    def _follow(self) -> None:
        while True:
            time.sleep(self._seconds)
            if not (refresh := self._refresh()):
                return
            try:
                refresh()
                self.problem = None
            except DecibanError as error:
                self.problem = str(error)
            del refresh
