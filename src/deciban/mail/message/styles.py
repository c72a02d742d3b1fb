"""The little of CSS that decides whether text can be seen. When unsure, it can."""

import re
from dataclasses import dataclass
from functools import lru_cache

from .style_sheets import LARGEST_UNREADABLE_FONT, LENGTH, UNKNOWN_COLOUR, Declarations, pixels

Colour = tuple[int, int, int] | str  # a name that is not in the table equals only itself


# Equal looks and styles are shared, so that they can be cached by identity.
@dataclass(slots=True, eq=False)
class Look:
    """What an element passes on to its text and its descendants."""

    is_hidden: bool = False  # follows from the other fields
    is_removed: bool = False  # no descendant can undo this
    is_invisible: bool = False
    font_pixels: float = 16.0
    colour: Colour | None = (0, 0, 0)  # None: unknown
    background: Colour | None = (255, 255, 255)


@dataclass(slots=True, eq=False)
class Style:
    """What an element changes. An empty value changes nothing."""

    removes: bool
    visibility: str
    font_size: str
    colour: str
    background: str


_shared_look = lru_cache(maxsize=2048)(Look)
_shared_style = lru_cache(maxsize=2048)(Style)
PLAIN_LOOK = Look()
_REMOVED_LOOK = Look(is_hidden=True, is_removed=True)

_HEX_COLOUR = re.compile(r"#?([0-9a-f]{6}|[0-9a-f]{3})")
_RGB_COLOUR = re.compile(r"rgba?\((\d++)[\s,]++(\d++)[\s,]++(\d++)[\s,/]*+([\d.]*+)\)")
_NAMED_COLOURS = {
    "white": "fff",
    "black": "000",
    "red": "f00",
    "lime": "0f0",
    "blue": "00f",
    "yellow": "ff0",
    "green": "008000",
    "gray": "808080",
    "silver": "c0c0c0",
    "snow": "fffafa",
    "ghostwhite": "f8f8ff",
}
_TRANSPARENT = "transparent"
_KEEPS_THE_COLOUR = {"", "inherit", "none", "unset", "currentcolor"}
_CAN_REMOVE = {"display", "opacity", "position", "text-indent", "margin-left", "margin-top"} | {
    "clip-path",
    "transform",
    "overflow",
    "overflow-x",
    "overflow-y",
}
_SHRINKS_TO_NOTHING = ("inset(100%", "inset(50%)", "circle(0)", "scale(0)")
_OFF_SCREEN = -500.0
_SAME_COLOUR_DISTANCE = 18  # summed over red, green and blue


def style_from(found: Declarations) -> Style | None:
    if "!" in "".join(found):
        found = found | {name[1:]: value for name, value in found.items() if name[0] == "!"}
    background = found.get("background", "")
    if found.get("background-image", "none") != "none" or found.get("position") == "absolute":
        background = UNKNOWN_COLOUR
    changes = (
        not _CAN_REMOVE.isdisjoint(found) and _removes(found),
        found.get("visibility", ""),
        found.get("font-size", ""),
        found.get("color", ""),
        background,
    )
    return _shared_style(*changes) if any(changes) else None


@lru_cache(maxsize=4096)
def restyled(look: Look, style: Style) -> Look:
    """The look of an element that has `style`, inside one that has `look`."""
    if look.is_removed or style.removes:
        return _REMOVED_LOOK
    is_invisible, colour, background = look.is_invisible, look.colour, look.background
    if style.visibility not in ("", "inherit"):
        is_invisible = style.visibility in ("hidden", "collapse")
    font_pixels = _font_pixels(style.font_size, look.font_pixels)
    if style.colour not in _KEEPS_THE_COLOUR:
        colour = _colour(style.colour)
    if style.background not in _KEEPS_THE_COLOUR and _colour(style.background) != _TRANSPARENT:
        background = _colour(style.background)
    is_hidden = (
        is_invisible or font_pixels <= LARGEST_UNREADABLE_FONT or _blends(colour, background)
    )
    return _shared_look(is_hidden, False, is_invisible, font_pixels, colour, background)


def _removes(style: Declarations) -> bool:
    for name, value in style.items():
        if name == "display":
            if value == "none":
                return True
        elif name == "opacity":
            number = LENGTH.fullmatch(value)
            if number and float(number[1]) <= (5 if number[2] == "%" else 0.05):
                return True
        elif name in ("clip-path", "transform"):
            if value.startswith(_SHRINKS_TO_NOTHING):
                return True
        elif name.startswith("overflow"):
            sizes = (style.get(side, "") for side in ("height", "max-height", "width", "max-width"))
            if value in ("hidden", "clip") and any(map(_is_collapsed, sizes)):
                return True
        elif value.startswith("-") and (pixels(value) or 0) <= _OFF_SCREEN:
            if name in ("left", "top"):
                if style.get("position") in ("absolute", "fixed", "relative"):
                    return True
            elif name in ("text-indent", "margin-left", "margin-top"):
                return True
    return False


def _is_collapsed(size: str) -> bool:
    length = pixels(size)
    return length is not None and 0 <= length <= (0 if size.endswith("%") else 1)


def _font_pixels(size: str, inherited: float) -> float:
    length = pixels(size)
    if length is None or length < 0:
        return inherited if size in ("", "inherit", "unset", "smaller", "larger") else 16.0
    is_relative = size.endswith(("em", "%")) and not size.endswith("rem")
    return length * inherited / 16 if is_relative else length


@lru_cache(maxsize=1024)
def _colour(value: str) -> Colour | None:
    if digits := _HEX_COLOUR.fullmatch(_NAMED_COLOURS.get(value, value)):
        long_form = digits[1] if len(digits[1]) == 6 else "".join(d + d for d in digits[1])
        red, green, blue = bytes.fromhex(long_form)
        return red, green, blue
    if rgb := _RGB_COLOUR.fullmatch(value):
        if rgb[4] and not rgb[4].strip("0."):
            return _TRANSPARENT
        is_opaque = not rgb[4] or rgb[4].startswith("1")
        return (int(rgb[1]), int(rgb[2]), int(rgb[3])) if is_opaque else None
    return value if value.isalpha() else None


def _blends(colour: Colour | None, background: Colour | None) -> bool:
    if colour is None or background is None:
        return False
    if isinstance(colour, str) or isinstance(background, str):
        return colour in (background, _TRANSPARENT)
    distance = (
        abs(colour[0] - background[0])
        + abs(colour[1] - background[1])
        + abs(colour[2] - background[2])
    )
    return distance <= _SAME_COLOUR_DISTANCE
