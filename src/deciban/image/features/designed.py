"""Colour, shape and texture, measured by formula. These need no download."""

import numpy as np
from PIL import Image

from .pooling import central_weights

_SIDE = 112
_HUES, _SATURATIONS, _VALUES, _GREYS = 64, 6, 2, 8
_COLOURS = _HUES * _SATURATIONS * _VALUES + _GREYS
_CELLS, _DIRECTIONS = 7, 9
_RADII = (1, 2, 4)
_NEIGHBOURS = [(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)]
_PATTERNS = len(_NEIGHBOURS) + 2

_CENTRAL = central_weights(_SIDE)
_CELL_OF_LINE = np.arange(_SIDE) * _CELLS // _SIDE
_CELL = _CELL_OF_LINE[:, None] * _CELLS + _CELL_OF_LINE
# A local binary pattern counts by its ones if they form one arc, and as "other" if not.
_PATTERN = np.array(
    [
        code.bit_count() if (code ^ (code >> 1 | (code & 1) << 7)).bit_count() <= 2 else 9
        for code in range(256)
    ]
)


def measure(pixels: np.ndarray) -> np.ndarray:
    """The blocks palette, colour, shape and texture."""
    small = Image.fromarray(pixels).reduce(len(pixels) // _SIDE)
    grey = np.asarray(small.convert("L"), np.int16)
    return np.concatenate([_colour(small), _shape(grey), *(_texture(grey, r) for r in _RADII)])


def _histograms(bins: np.ndarray, count: int) -> np.ndarray:
    """Of the whole photo and of its middle. Roots keep large areas from drowning small ones."""
    bins = bins.ravel()
    whole = np.bincount(bins, minlength=count) / len(bins)
    return np.sqrt(np.concatenate([whole, np.bincount(bins, _CENTRAL, count)]))


def _colour(image: Image.Image) -> np.ndarray:
    hue, saturation, value = np.asarray(image.convert("HSV"), np.int32).transpose(2, 0, 1)
    faintest = 40  # Below this saturation or value, hue is noise.
    bins = hue * _HUES // 256
    for level, steps in ((saturation, _SATURATIONS), (value, _VALUES)):
        bins = bins * steps + (level - faintest) * steps // (256 - faintest)
    is_grey = np.minimum(saturation, value) < faintest
    return _histograms(np.where(is_grey, value * _GREYS // 256, bins + _GREYS), _COLOURS)


def _shape(grey: np.ndarray) -> np.ndarray:
    """Histograms of oriented gradients (Dalal and Triggs, 2005), normalised by cell."""
    down, across = np.gradient(grey.astype(np.float32))
    turn = np.rint(np.arctan2(down, across) * (_DIRECTIONS / np.pi)).astype(int) % _DIRECTIONS
    strength = np.sqrt(down**2 + across**2)
    sums = np.bincount(
        (_CELL * _DIRECTIONS + turn).ravel(), strength.ravel(), _CELLS**2 * _DIRECTIONS
    )
    cells = sums.reshape(-1, _DIRECTIONS)
    totals = cells.sum(axis=1, keepdims=True)
    return np.sqrt(cells / (totals + 0.5 * totals.mean() + 1)).ravel()


def _texture(grey: np.ndarray, radius: int) -> np.ndarray:
    """Uniform local binary patterns (Ojala et al., 2002), blind to steps as small as noise."""
    padded = np.pad(grey, radius, mode="edge")
    codes, brighter = np.zeros(grey.shape, np.uint8), grey + 3
    for bit, (down, across) in enumerate(_NEIGHBOURS):
        top, left = radius * (1 + down), radius * (1 + across)
        codes |= (padded[top : top + _SIDE, left : left + _SIDE] > brighter).view(np.uint8) << bit
    return _histograms(_PATTERN[codes], _PATTERNS)


def mirrored_shape(shapes: np.ndarray) -> np.ndarray:
    """The shape blocks that these photos would have in a mirror."""
    cells = shapes.reshape(-1, _CELLS, _CELLS, _DIRECTIONS)
    return cells[:, :, ::-1, -np.arange(_DIRECTIONS)].reshape(shapes.shape)
