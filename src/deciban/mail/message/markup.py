"""HTML to the text that a reader sees, the text it hides, its links and its images.

No tree is built. The standard's tree building copies unclosed formatting elements into every
later paragraph, which lets 20 KB of HTML take most of a gigabyte.
"""

from . import limits
from .links import bare_links, clean_url, host_of, resolve
from .styles import Declarations, Look, StyleSheet, declarations, pixels, restyled, style_sheet
from .tags import TAG_NAME, TOKEN, attributes, unescape_attribute, unescape_text
from .views import Link, Message


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_BLOCKS = _names(
    "address article aside blockquote br button caption center dd details dir div dl dt fieldset "
    "figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main menu nav ol option "
    "p pre section select summary table td textarea th tr ul"
)
_NEVER_OPEN = _names(
    "area base br col embed frame head hr html iframe img image input link meta param script "
    "source style title track wbr"
)
_TABLE_PARTS = _names("table tbody thead tfoot tr td th")
_CELLS = _names("td th")
# A start tag ends an open element of one of the first names, unless one of the second is nearer.
_IMPLIED_ENDS = {name: (_names("p"), _BLOCKS) for name in _BLOCKS - {"br", "button", "select"}} | {
    "a": (_names("a"), _CELLS),
    "li": (_names("li"), _names("ul ol td th")),
    "td": (_CELLS, _names("tr table")),
    "th": (_CELLS, _names("tr table")),
    "tr": (_names("tr"), _names("table")),
}
_URL_ATTRIBUTES = {
    "a": "href",
    "area": "href",
    "base": "href",
    "form": "action",
    "frame": "src",
    "iframe": "src",
    "image": "src",
    "img": "src",
}
_TAKES_BACKGROUND = _TABLE_PARTS | {"body"}
_LINE_BREAK = "\0"  # decoded text never holds one
_NO_STYLES = StyleSheet({}, False)
_PLAIN_LOOK = Look()

# Name, whether it is an end tag, whether it separates words, its style and its URL.
_Tag = tuple[str, bool, bool, Declarations | None, str | None]
_IGNORED: _Tag = ("", False, False, None, None)


class HtmlReader:
    """Adds each HTML part's hidden text, links and images to one message."""

    def __init__(self, message: Message) -> None:
        self._message = message
        self._tags_left = limits.HTML_TAGS
        self._style_characters_left = limits.STYLE_SHEET_CHARACTERS
        self._base = ""

    def read(self, source: str) -> str:
        """The visible text of one part."""
        pieces = TOKEN.split(source, self._tags_left + 1)
        tokens, texts = pieces[1::2], pieces[2::2]
        self._tags_left -= len(tokens)
        unread = ""
        if self._tags_left < 0:
            self._message.damage.add("LIMIT_REACHED")
            self._tags_left = 0
            unread, texts[-1] = texts[-1], ""
        self._base = ""
        visible, hidden = self._walk(pieces[0], tokens, texts)
        if unread:
            visible.append(_LINE_BREAK + unescape_text(TOKEN.sub(" ", unread)))
            self._message.links += bare_links(unread, self._links_left())
        if hidden_text := " ".join(" ".join(hidden).split()):
            earlier = self._message.hidden_text
            self._message.hidden_text = f"{earlier}\n{hidden_text}" if earlier else hidden_text
        lines = " ".join("".join(visible).split()).split(_LINE_BREAK)
        return "\n".join(filter(None, map(str.strip, lines)))

    def _walk(self, first: str, tokens: list[str], texts: list[str]) -> tuple[list[str], list[str]]:
        distinct = dict.fromkeys(tokens)
        sheet = self._style_sheet([token for token in distinct if token[:5].lower() == "style"])
        tags = {token: _read_tag(token, sheet) for token in distinct}
        visible: list[str] = []
        hidden: list[str] = []
        open_names, outer_looks = [""], [_PLAIN_LOOK]
        look = _PLAIN_LOOK
        link_url, link_start, link_depth = "", 0, 0
        for (name, is_end, is_block, style, url), text in zip(
            [_IGNORED, *map(tags.__getitem__, tokens)], [first, *texts], strict=True
        ):
            if name:
                depth = 0
                if is_end:
                    if open_names[-1] == name:
                        depth = len(open_names) - 1
                    else:
                        depth = _depth_closed_by_end(name, open_names)
                elif name in _IMPLIED_ENDS:
                    ended, barriers = _IMPLIED_ENDS[name]
                    if open_names[-1] in ended or open_names[-1] not in barriers:
                        depth = _nearest(ended, barriers, open_names)
                if is_block and is_end and not look.is_removed:
                    visible.append(_LINE_BREAK)
                if depth:
                    look = outer_looks[depth]
                    del open_names[depth:], outer_looks[depth:]
                if link_depth and (0 < depth <= link_depth or name == "a"):
                    self._add_link(link_url, visible[link_start:])
                    link_depth = 0
                if not is_end:
                    own_look = restyled(look, style) if style else look
                    if is_block and not own_look.is_removed:
                        visible.append(_LINE_BREAK)
                    if name not in _NEVER_OPEN:
                        if len(open_names) > limits.HTML_DEPTH:
                            del open_names[-1], outer_looks[-1]
                        open_names.append(name)
                        outer_looks.append(look)
                        look = own_look
                    if url and name == "a":
                        link_url, link_start, link_depth = url, len(visible), len(open_names) - 1
                    elif url:
                        self._add_resource(name, url, own_look)
            if not text:
                continue
            if text.isspace():
                if not look.is_removed:
                    visible.append(" ")
                continue
            if "&" in text:
                text = unescape_text(text)
            if look.is_hidden:
                hidden.append(text)
                if not look.is_removed and (text.isspace() or look.font_pixels > 2):
                    visible.append(" ")  # it still takes up room
            else:
                visible.append(text)
                if not link_depth and ("://" in text or "www." in text):
                    self._message.links += bare_links(text, self._links_left())
        if link_depth:
            self._add_link(link_url, visible[link_start:])
        return visible, hidden

    def _style_sheet(self, elements: list[str]) -> StyleSheet:
        css = "".join([element.partition(">")[2] for element in elements])
        css = css[: self._style_characters_left]
        self._style_characters_left -= len(css)
        return style_sheet(css) if css else _NO_STYLES

    def _links_left(self) -> int:
        return limits.LINKS - len(self._message.links)

    def _add_link(self, url: str, texts: list[str]) -> None:
        if len(self._message.links) < limits.LINKS:
            host = host_of(url)
            if self._base and not host:
                url = resolve(self._base, url)
                host = host_of(url)
            text = " ".join("".join(texts).replace(_LINE_BREAK, " ").split())
            self._message.links.append(Link(url, host, text))

    def _add_resource(self, name: str, url: str, look: Look) -> None:
        if name == "base":
            self._base = self._base or url[:2048]
        elif name not in ("img", "image"):
            self._add_link(url, [])
        elif not look.is_removed and not look.is_invisible:
            self._message.images.append(url)


def _depth_closed_by_end(name: str, open_names: list[str]) -> int:
    if name not in open_names:
        return 0
    depth = len(open_names) - 1 - open_names[::-1].index(name)
    # An end tag cannot reach out of the table that it stands in.
    return 0 if "table" in open_names[depth + 1 :] else depth


def _nearest(names: frozenset[str], barriers: frozenset[str], open_names: list[str]) -> int:
    for depth in range(len(open_names) - 1, max(len(open_names) - 24, 0), -1):
        if open_names[depth] in names:
            return depth
        if open_names[depth] in barriers:
            break
    return 0


def _read_tag(token: str, sheet: StyleSheet) -> _Tag:
    found = TAG_NAME.match(token)
    if not found:
        return _IGNORED
    name = found[0].lower()
    if name[0] == "/":
        # Text after </body> is still in the body.
        return _IGNORED if name == "/body" else (name[1:], True, name[1:] in _BLOCKS, None, None)
    if name in ("style", "script", "title"):
        return _IGNORED
    values = attributes(token, found.end()) if len(token) > found.end() + 1 else {}
    style = _style_of(name, values, sheet)
    url = None
    if name in _URL_ATTRIBUTES and not (name == "img" and _is_tracking_pixel(values, style)):
        url = clean_url(unescape_attribute(values.get(_URL_ATTRIBUTES[name], "")))
    return name, False, name in _BLOCKS, style, url


def _style_of(name: str, values: dict[str, str], sheet: StyleSheet) -> Declarations:
    """Weakest first: attributes, then the style sheet, then the element's own style."""
    style: Declarations = {}
    if name == "a" and "href" in values:
        style["color"] = "link()"
    elif name == "font" or name == "body":
        if colour := values.get("color" if name == "font" else "text"):
            style["color"] = colour.strip().lower()[:40]
        if "size" in values:
            style["font-size"] = "medium"
    if name in _TAKES_BACKGROUND:
        if "bgcolor" in values:
            style["background"] = values["bgcolor"].strip().lower()[:40]
        if values.get("background"):
            style["background-image"] = "url()"
    if "hidden" in values or name == "template":
        style["display"] = "none"
    if rules := sheet.rules:
        selectors = [name]
        if sheet.has_classes:
            for class_name in values.get("class", "").lower().split():
                selectors += f".{class_name}", f"{name}.{class_name}"
            if "id" in values:
                selectors.append("#" + values["id"].lower())
        for selector in selectors:
            if selector in rules:
                style.update(rules[selector])
    if "style" in values:
        style.update(declarations(unescape_attribute(values["style"])))
    return style


def _is_tracking_pixel(values: dict[str, str], style: Declarations) -> bool:
    for side in ("width", "height"):
        size = style.get(side) or values.get(side, "")[:20]
        length = pixels(size)
        if length is not None and length <= 2 and not size.endswith("%"):
            return True
    return False
