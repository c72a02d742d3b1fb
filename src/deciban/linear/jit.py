"""Compilation of inner loops. Import it only where a loop is about to run: Numba loads slowly."""

from collections.abc import Callable
from typing import Any

from numba import njit

# Sums may be reordered so that they vectorise; infinities and NaN keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and cache beside the source or in the user's cache folder."""
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # Neither folder is writable.
        return njit(**_OPTIONS)(function)
