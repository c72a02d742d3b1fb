"""CSS source to the declarations and rules that bear on hiding."""

import re
from functools import lru_cache

# By property. The name of an important one starts with "!".
Declarations = dict[str, str]
Rules = dict[str, Declarations]  # by "tag", ".class", "tag.class" or "#id"

UNKNOWN_COLOUR = "unknown()"
_DECLARATION = re.compile(
    r";\s*+(display|visibility|opacity|font(?:-size)?|color|background(?:-color|-image)?"
    r"|(?:max-)?(?:height|width)|overflow(?:-[xy])?|position|left|top|text-indent|clip-path"
    r"|transform|margin-(?:left|top))\s*+:\s*+([^;]{1,200})"
)
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
LENGTH = re.compile(r"([+-]?(?:\d{1,9}(?:\.\d*+)?|\.\d++))([a-z%]*)")
_FONT_SIZE_IN_SHORTHAND = re.compile(r"(?<!\S)(?:[\d.]++[a-z%]++|0(?=[\s/]))")
_PIXELS = {"": 1.0, "px": 1.0, "pt": 4 / 3, "em": 16.0, "rem": 16.0, "%": 0.16}
_SIMPLE_SELECTOR = re.compile(r"[a-z0-9]*+(?:\.[\w-]++)?|#[\w-]++")
_LAST_SIMPLE_SELECTOR = re.compile(r"[.#]?[\w-]++\Z")
LARGEST_UNREADABLE_FONT = 2.0


def declarations(style: str) -> Declarations:
    """The properties that bear on hiding. The result is shared, so do not change it."""
    return _cached_declarations(style) if len(style) < 1000 else _declarations(style)


def _declarations(style: str) -> Declarations:
    style = ";" + style.lower()
    if "/*" in style:
        style = _COMMENT.sub("", style)
    found: Declarations = {}
    for name, value in _DECLARATION.findall(style):
        is_important = False
        if "!" in value:
            value, _, priority = value.partition("!")
            is_important = priority.strip() == "important"
        if name == "font":
            size = _FONT_SIZE_IN_SHORTHAND.search(value)
            name, value = "font-size", size[0] if size else "medium"
        elif name == "background-color":
            name = "background"
            earlier = found.get("!background") or found.get(name, "")
            if "(" in earlier and "rgb" not in earlier:
                continue  # an image covers it
        if is_important:
            name = "!" + name
        found[name] = value.strip()
    return found


_cached_declarations = lru_cache(maxsize=2048)(_declarations)


@lru_cache(maxsize=32)
def style_sheet(css: str) -> Rules:
    """The simple rules outside @media. Other rules may reveal text, but never hide it."""
    rules: Rules = {}
    css = _COMMENT.sub("", css.lower()).replace("<!--", "").replace("-->", "")
    depth = 0
    for rule in css.split("}"):
        opened, effects = (_cached_rule if len(rule) < 1000 else _rule)(rule, depth > 0)
        depth = max(depth + opened, 0)
        for name, found in effects:
            rules[name] = rules[name] | found if name in rules else found
    return rules


def _rule(rule: str, is_nested: bool) -> tuple[int, list[tuple[str, Declarations]]]:
    """How the depth of nesting changes, and what the rule gives to each selector."""
    head, brace, body = rule.rpartition("{")
    if not brace:
        return -1, []
    opened, effects = head.count("{"), []
    if found := _declarations(body):
        revealing = _revealing(found)
        for selector in head.rpartition("{")[2].rpartition(";")[2].split(","):
            name, is_simple = _subject_of(selector.strip()[-100:])
            if is_simple and not is_nested and not opened:
                effects.append((name, found))
            elif name and revealing:
                effects.append((name, revealing))
    return opened, effects


_cached_rule = lru_cache(maxsize=2048)(_rule)


@lru_cache(maxsize=2048)
def _subject_of(selector: str) -> tuple[str, bool]:
    """The tag, class or id that a selector styles, and whether that is all it says."""
    if _SIMPLE_SELECTOR.fullmatch(selector):
        return selector, True
    last = _LAST_SIMPLE_SELECTOR.search(selector)
    return last[0] if last and ":" not in selector and "@" not in selector else "", False


def _revealing(found: Declarations) -> Declarations:
    revealing: Declarations = {}
    for name in ("color", "background", "!color", "!background"):
        if name in found:
            revealing[name] = UNKNOWN_COLOUR
    for name in ("font-size", "!font-size"):
        if name in found and (pixels(found[name]) or 0) > LARGEST_UNREADABLE_FONT:
            revealing[name] = found[name]
    return revealing


@lru_cache(maxsize=1024)
def pixels(length: str) -> float | None:
    number = LENGTH.fullmatch(length)
    return float(number[1]) * _PIXELS.get(number[2], 16.0) if number else None
