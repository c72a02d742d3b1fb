"""What one tag means for the text after it: its place in the nesting, its style and its URL."""

import re
from functools import lru_cache
from sys import intern

from .links import clean_url
from .style_sheets import UNKNOWN_COLOUR, Declarations, Rules, declarations, pixels
from .styles import Style, style_from
from .tags import TAG_NAME, attributes, unescape_attribute


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_BLOCKS = _names(
    "address article aside blockquote br button caption center dd details dir div dl dt fieldset "
    "figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main menu nav ol option "
    "p pre section select summary table td textarea th tr ul"
)
_VOID = _names("area base br col embed frame hr iframe image img input source track wbr")
# Text after </body> is still in the body.
_IGNORED_NAMES = _names("/body /head /html head html link meta script style title")
_CELLS = _names("td th")
_TAKES_BACKGROUND = _names("body table tbody thead tfoot tr td th")
_URL_ATTRIBUTES = dict.fromkeys(("a", "area", "base"), "href") | {
    **dict.fromkeys(("frame", "iframe", "image", "img"), "src"),
    "form": "action",
}
# A start tag ends an open element of one of the first names, unless one of the second is nearer.
ImpliedEnd = tuple[frozenset[str], frozenset[str]]
_IMPLIED_ENDS: dict[str, ImpliedEnd] = {
    **dict.fromkeys(_BLOCKS - {"br", "button", "select"}, (_names("p"), _BLOCKS | {"body"})),
    "a": (_names("a"), _BLOCKS),
    "li": (_names("li"), _names("ul ol td th")),
    "td": (_CELLS, _names("tr table")),
    "th": (_CELLS, _names("tr table")),
    "tr": (_names("tr"), _names("table tbody")),
}
_UP_TO_URL = re.compile(
    r'(?:a href|img src|a(?: (?!href)[a-z-]++="[^"]*+"){1,20} href'
    r'|img(?: (?!src)[a-z-]++="[^"]*+"){1,20} src)="([^"]++)"'
)
_LONGEST_CACHED_TAG = 800

IGNORED, START, END, VOID = range(4)
# Kind, name, whether it separates words, what it ends, its style, its URL. Plain, for speed.
Tag = tuple[int, str, bool, ImpliedEnd | None, Style | None, str]
NO_TAG: Tag = (IGNORED, "", False, None, None, "")
# A tag without any style sheet, the selectors that match it, and the declarations that are
# weaker and stronger than the sheet.
_Reading = tuple[Tag, tuple[str, ...], Declarations, Declarations]


def read_tags(tokens: list[str], rules: Rules) -> dict[str, Tag]:
    tags = dict.fromkeys(tokens, NO_TAG)
    selectors_in_use = rules.keys()
    for token in tags:
        if token[0] == "!":
            continue
        # Tags repeat from message to message, but for their URLs.
        url, rest = "", token
        if token[0] in "ai" and (start := _UP_TO_URL.match(token)):
            url, rest = start[1], f"{token[: start.start(1)]}#{token[start.end(1) :]}"
        tag, selectors, weak, strong = (
            _cached_reading(rest) if len(rest) < _LONGEST_CACHED_TAG else _reading(rest)
        )
        if rules and not selectors_in_use.isdisjoint(selectors):
            found = dict(weak)
            for selector in selectors:
                if selector in rules:
                    found.update(rules[selector])
            found.update(strong)
            tag = tag[0], tag[1], tag[2], tag[3], style_from(found), tag[5]
        if url and tag[5]:
            tag = tag[0], tag[1], tag[2], tag[3], tag[4], clean_url(unescape_attribute(url))
        tags[token] = tag
    return tags


def _reading(token: str) -> _Reading:
    found = TAG_NAME.match(token)
    name = found[0].lower() if found else ""
    if not found or name in _IGNORED_NAMES:
        return NO_TAG, (), {}, {}
    if name[0] == "/":
        return (END, intern(name[1:]), name[1:] in _BLOCKS, None, None, ""), (), {}, {}
    if len(token) > len(name) + 1 and not _has_use_for_attributes(name, token.lower()):
        return _cached_reading(name[:_LONGEST_CACHED_TAG] + ">")
    values = attributes(token, found.end())
    weak = _attribute_styles(name, values)
    strong = declarations(unescape_attribute(values["style"])) if "style" in values else {}
    selectors = [name]
    if "class" in values:
        for class_name in values["class"].lower().split():
            selectors += f".{class_name}", f"{name}.{class_name}"
    if "id" in values:
        selectors.append("#" + values["id"].lower())
    url = ""
    if name in _URL_ATTRIBUTES and not (name == "img" and _is_tracking_pixel(values, strong)):
        url = clean_url(unescape_attribute(values.get(_URL_ATTRIBUTES[name], "")))
    style = style_from(weak | strong) if weak or strong else None
    kind = VOID if name in _VOID else START
    tag = kind, intern(name), name in _BLOCKS, _IMPLIED_ENDS.get(name), style, url
    return tag, tuple(selectors), weak, strong


_cached_reading = lru_cache(maxsize=4096)(_reading)


def _has_use_for_attributes(name: str, token: str) -> bool:
    """Most only set a size or an alignment, and are not worth parsing."""
    return (
        name in _URL_ATTRIBUTES
        or "style" in token
        or "color" in token
        or "class" in token
        or "background" in token
        or "id" in token.replace("width", "")  # also finds "hidden"
        or name in ("font", "body")
    )


def _attribute_styles(name: str, values: dict[str, str]) -> Declarations:
    found: Declarations = {}
    if name == "a" and "href" in values:
        found["color"] = UNKNOWN_COLOUR
    elif name == "font" or name == "body":
        if colour := values.get("color" if name == "font" else "text"):
            found["color"] = colour.strip().lower()[:40]
        if "size" in values:
            found["font-size"] = "medium"
    if name in _TAKES_BACKGROUND:
        if "bgcolor" in values:
            found["background"] = values["bgcolor"].strip().lower()[:40]
        if values.get("background"):
            found["background-image"] = "url()"
    if "hidden" in values or name == "template":
        found["display"] = "none"
    return found


def _is_tracking_pixel(values: dict[str, str], style: Declarations) -> bool:
    for side in ("width", "height"):
        size = style.get("!" + side) or style.get(side) or values.get(side, "")[:20]
        length = pixels(size)
        if length is not None and length <= 2 and not size.endswith("%"):
            return True
    return False
