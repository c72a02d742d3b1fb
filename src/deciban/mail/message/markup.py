"""HTML to the text that a reader sees, the text it hides, its links and its images.

No tree is built. A native parser builds one quickly, but finding the hidden text and the links in
it from Python then costs as much as this whole pass.
"""

import re

from . import limits
from .elements import END, NO_TAG, START, ImpliedEnd, read_tags
from .links import bare_links, host_of, resolve
from .style_sheets import Rules, style_sheet
from .styles import PLAIN_LOOK, Look, restyled
from .tags import TOKEN, is_unclosed_comment, unescape_text
from .views import Link, Message

_LINE_BREAK = "\0"  # decoded text never holds one
_ASCII_BLANKS = bytes.maketrans(b"\0\t\n\v\f\r\x1c\x1d\x1e\x1f", b"\n" + b" " * 9)
_SPACES = re.compile("   *+")
_STYLE_ELEMENT = re.compile(r"style[^>]*+>", re.IGNORECASE)
_FARTHEST_IMPLIED_END = 24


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
        if tokens and is_unclosed_comment(tokens[-1]):
            hidden.append(unescape_text(TOKEN.sub(" ", tokens[-1][3:].replace("<!--", " "))))
        if unread:
            visible.append(_LINE_BREAK + unescape_text(TOKEN.sub(" ", unread)))
            self._message.links += bare_links(unread, self._links_left())
        if hidden_text := " ".join(" ".join(hidden).split()):
            earlier = self._message.hidden_text
            self._message.hidden_text = f"{earlier}\n{hidden_text}" if earlier else hidden_text
        return _lines("".join(visible))

    def _walk(self, first: str, tokens: list[str], texts: list[str]) -> tuple[list[str], list[str]]:
        """The visible and the hidden pieces. This runs once a tag, so it makes few calls."""
        tags = read_tags(tokens, self._style_rules(tokens))
        visible: list[str] = []
        hidden: list[str] = []
        outer_names: list[str] = []
        outer_looks: list[Look] = []
        look, innermost = PLAIN_LOOK, ""
        link_url, link_start, link_depth = "", 0, 0
        for (kind, name, is_block, implied_end, style, url), text in zip(
            [NO_TAG, *map(tags.__getitem__, tokens)], [first, *texts], strict=True
        ):
            if kind == END:
                if is_block and not look.is_removed:
                    visible.append(_LINE_BREAK)
                if name == innermost:
                    innermost, look = outer_names.pop(), outer_looks.pop()
                elif depth := _depth_ended(name, innermost, outer_names):
                    innermost, look = outer_names[depth - 1], outer_looks[depth - 1]
                    del outer_names[depth - 1 :], outer_looks[depth - 1 :]
                if link_depth and (name == "a" or len(outer_names) < link_depth):
                    self._add_link(link_url, visible[link_start:])
                    link_depth = 0
            elif kind:
                if (
                    implied_end
                    and (innermost in implied_end[0] or innermost not in implied_end[1])
                    and (depth := _depth_implied(implied_end, innermost, outer_names))
                ):
                    innermost, look = outer_names[depth - 1], outer_looks[depth - 1]
                    del outer_names[depth - 1 :], outer_looks[depth - 1 :]
                if link_depth and (name == "a" or len(outer_names) < link_depth):
                    self._add_link(link_url, visible[link_start:])
                    link_depth = 0
                own_look = restyled(look, style) if style else look
                if is_block and not own_look.is_removed:
                    visible.append(_LINE_BREAK)
                if kind == START:
                    if len(outer_names) < limits.HTML_DEPTH:
                        outer_names.append(innermost)
                        outer_looks.append(look)
                    innermost, look = name, own_look
                if url:
                    if name == "a":
                        link_url, link_start, link_depth = url, len(visible), len(outer_names)
                    else:
                        self._add_resource(name, url, own_look)
            if not text:
                continue
            if text.isspace():
                if not is_block and not look.is_removed:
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

    def _style_rules(self, tokens: list[str]) -> Rules:
        starts = [_STYLE_ELEMENT.match(token) for token in tokens if token[0] in "sS"]
        css = "".join([start.string[start.end() :] for start in starts if start])
        css = css[: self._style_characters_left]
        self._style_characters_left -= len(css)
        return style_sheet(css) if css else {}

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


def _lines(text: str) -> str:
    """One line for each block, with one space between words."""
    text = _LINE_BREAK.join(filter(None, map(str.strip, text.split(_LINE_BREAK))))
    if not text.isascii():
        return " ".join(text.split()).replace(_LINE_BREAK, "\n")
    # Quicker than making a string of every word.
    return _SPACES.sub(" ", text.encode().translate(_ASCII_BLANKS).decode())


def _depth_ended(name: str, innermost: str, outer_names: list[str]) -> int:
    """The depth of the element that an end tag closes, or 0."""
    if name not in outer_names or innermost == "table":
        return 0
    depth = len(outer_names) - 1 - outer_names[::-1].index(name)
    # An end tag cannot reach out of the table that it stands in.
    return 0 if "table" in outer_names[depth + 1 :] else depth


def _depth_implied(implied_end: ImpliedEnd, innermost: str, outer_names: list[str]) -> int:
    """The depth of the element that a start tag closes, or 0."""
    ended, barriers = implied_end
    depth = len(outer_names)
    if innermost in ended:
        return depth
    for name in outer_names[:-_FARTHEST_IMPLIED_END:-1]:
        depth -= 1
        if name in ended:
            return depth
        if name in barriers:
            break
    return 0
