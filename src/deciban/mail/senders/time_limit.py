"""Cutting short work that takes too long, without a thread or a process for it."""

import signal
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")
_is_installed = False


class _Alarm(BaseException):
    """Not an Exception, so that the work cannot catch it by accident."""


def within(seconds: float, work: Callable[..., T], *arguments: Any) -> T:
    """Call `work`, or raise TimeoutError. For the main thread only, and calls do not nest."""
    global _is_installed
    if not _is_installed:
        signal.signal(signal.SIGALRM, _ring)
        _is_installed = True
    try:
        try:
            signal.setitimer(signal.ITIMER_REAL, seconds)
            return work(*arguments)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except _Alarm:
        raise TimeoutError(f"stopped after {seconds:g} seconds") from None


def _ring(*_: object) -> None:
    raise _Alarm
