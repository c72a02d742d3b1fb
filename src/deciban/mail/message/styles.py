"""The little of CSS that decides whether text can be seen. When unsure, it can."""

import re
from dataclasses import dataclass
from functools import lru_cache

Colour = tuple[int, int, int] | str  # a name that is not in the table equals only itself
Declarations = dict[str, str]
Rules = dict[str, Declarations]  # by "tag", ".class", "tag.class" or "#id"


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
UNKNOWN_COLOUR = "unknown()"

_DECLARATION = re.compile(
    r";\s*+(display|visibility|opacity|font(?:-size)?|color|background(?:-color|-image)?"
    r"|(?:max-)?(?:height|width)|overflow(?:-[xy])?|position|left|top|text-indent"
    r"|margin-(?:left|top))\s*+:\s*+([^;]{1,200})"
)
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_LENGTH = re.compile(r"([+-]?(?:\d{1,9}(?:\.\d*+)?|\.\d++))([a-z%]*)")
_FONT_SIZE_IN_SHORTHAND = re.compile(r"(?<!\S)(?:[\d.]++[a-z%]++|0(?=[\s/]))")
_PIXELS = {"": 1.0, "px": 1.0, "pt": 4 / 3, "em": 16.0, "rem": 16.0, "%": 0.16}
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
_SIMPLE_SELECTOR = re.compile(r"[a-z0-9]*+(?:\.[\w-]++)?|#[\w-]++")
_LAST_SIMPLE_SELECTOR = re.compile(r"[.#]?[\w-]++\Z")
_LARGEST_UNREADABLE_FONT = 2.0
_CAN_REMOVE = {"display", "opacity", "position", "text-indent", "margin-left", "margin-top"} | {
    "overflow",
    "overflow-x",
    "overflow-y",
}
_OFF_SCREEN = -500.0
_SAME_COLOUR_DISTANCE = 18  # summed over red, green and blue


def declarations(style: str) -> Declarations:
    """The properties that bear on hiding. The result is shared, so do not change it."""
    return _cached_declarations(style) if len(style) < 1000 else _declarations(style)


def _declarations(style: str) -> Declarations:
    style = ";" + style.lower()
    if "/*" in style:
        style = _COMMENT.sub("", style)
    found: Declarations = {}
    for name, value in _DECLARATION.findall(style):
        if name == "font":
            size = _FONT_SIZE_IN_SHORTHAND.search(value)
            name, value = "font-size", size[0] if size else "medium"
        elif name == "background-color":
            name = "background"
            if "(" in found.get(name, "") and "rgb" not in found[name]:
                continue  # an image covers it
        found[name] = value.partition("!")[0].strip()
    return found


_cached_declarations = lru_cache(maxsize=2048)(_declarations)


@lru_cache(maxsize=32)
def style_sheet(css: str) -> Rules:
    """The simple rules outside @media. Other rules may reveal text, but never hide it."""
    rules: Rules = {}
    css = _COMMENT.sub("", css.lower()).replace("<!--", "").replace("-->", "")
    depth = 0
    for rule in css.split("}"):
        head, brace, body = rule.rpartition("{")
        if not brace:
            depth = max(depth - 1, 0)
            continue
        depth += head.count("{")
        if found := declarations(body):
            for selector in head.rpartition("{")[2].rpartition(";")[2].split(","):
                name, is_simple = _subject_of(selector.strip()[-100:])
                if is_simple and not depth:
                    rules[name] = rules[name] | found if name in rules else found
                elif name and (revealing := _revealing(found)):
                    rules[name] = rules.get(name, {}) | revealing
    return rules


@lru_cache(maxsize=2048)
def _subject_of(selector: str) -> tuple[str, bool]:
    """The tag, class or id that a selector styles, and whether that is all it says."""
    if _SIMPLE_SELECTOR.fullmatch(selector):
        return selector, True
    last = _LAST_SIMPLE_SELECTOR.search(selector)
    return last[0] if last and ":" not in selector and "@" not in selector else "", False


def _revealing(found: Declarations) -> Declarations:
    revealing: Declarations = {}
    for name in ("color", "background"):
        if name in found:
            revealing[name] = UNKNOWN_COLOUR
    if (pixels(found.get("font-size", "")) or 0) > _LARGEST_UNREADABLE_FONT:
        revealing["font-size"] = found["font-size"]
    return revealing


def style_from(found: Declarations) -> Style | None:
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
        is_invisible or font_pixels <= _LARGEST_UNREADABLE_FONT or _blends(colour, background)
    )
    return _shared_look(is_hidden, False, is_invisible, font_pixels, colour, background)


def _removes(style: Declarations) -> bool:
    for name, value in style.items():
        if name == "display":
            if value == "none":
                return True
        elif name == "opacity":
            number = _LENGTH.fullmatch(value)
            if number and float(number[1]) <= (5 if number[2] == "%" else 0.05):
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


@lru_cache(maxsize=1024)
def pixels(length: str) -> float | None:
    number = _LENGTH.fullmatch(length)
    return float(number[1]) * _PIXELS.get(number[2], 16.0) if number else None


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
