"""HTML source to tags and text, by the HTML standard's tokenising rules, in linear time."""

import re
from functools import lru_cache

# Splitting on this gives text, token, text, ... A token is a tag or comment without its "<",
# or a whole element whose content is not markup.
TOKEN = re.compile(
    r"""<(
        /[^>"']*+>  # This branch and the next only take the usual tags sooner.
      | (?!s[tTcC]|t[iI])[a-z][^>"']*+(?:(?<==)"[^"]*+"[^>"']*+)*+>
      | (?=[sStTiI][tTcCiIfF])(?i:
            style(?=[\s/>])(?:[^<]++|<(?!/style))*+
          | script(?=[\s/>])(?:[^<]++|<(?!/script))*+
          | title(?=[\s/>])[^<]*+
        )
      | /?[A-Za-z][^>"']*+(?:(?:(?<==)|(?<==\s))(?:"[^"]*+"|'[^']*+')[^>"']*+|["'][^>"']*+)*+>?
      | !--(?:-?>|(?:[^-]++|-(?!-!?>))*+(?:--!?>)?)
      | [!?/][^>]*+>?
    )""",
    re.VERBOSE | re.ASCII,
)
TAG_NAME = re.compile(r"/?[A-Za-z][^\s/>]*+", re.ASCII)
_ATTRIBUTE = re.compile(
    r"""([^\s/>=]++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s>]*+)))?""", re.ASCII
)
_NUMBER = r"#(?:[xX]0*(?P<hex>[0-9A-Fa-f]{1,8})|0*(?P<decimal>[0-9]{1,8}));?"
_REFERENCE_IN_TEXT = re.compile(rf"&(?:{_NUMBER}|[A-Za-z][A-Za-z0-9]{{1,31}};?)")
# In a URL, "&copy=1" is not a copyright sign.
_REFERENCE_IN_ATTRIBUTE = re.compile(rf"&(?:{_NUMBER}|[A-Za-z][A-Za-z0-9]{{1,31}};)")


def attributes(tag: str, start: int) -> dict[str, str]:
    """The first value of each attribute from `start` on, with character references left in."""
    return {
        name.lower(): double or single or bare
        for name, double, single, bare in reversed(_ATTRIBUTE.findall(tag, start))
    }


def unescape_text(text: str) -> str:
    text = text.replace("&nbsp;", " ")
    if len(text) > 200:
        # Newsletters pad their preview line with hundreds of these.
        for reference in ("&zwnj;", "&#847;", "&#8199;", "&#173;", "&shy;", "&#8204;", "&#65279;"):
            if reference in text:
                text = text.replace(reference, _look_up(reference))
    return _REFERENCE_IN_TEXT.sub(_character, text) if "&" in text else text


def unescape_attribute(value: str) -> str:
    if "&" not in value:
        return value
    if value.count("&amp;") == value.count(";") and "&#" not in value:
        return value.replace("&amp;", "&")
    return _REFERENCE_IN_ATTRIBUTE.sub(_character, value)


def _character(reference: re.Match[str]) -> str:
    if reference.lastgroup == "hex":
        return _look_up(f"&#x{reference['hex']};")
    return _look_up(f"&#{reference['decimal']};" if reference.lastgroup else reference[0])


@lru_cache(maxsize=4096)
def _look_up(reference: str) -> str:
    from html import unescape  # its table of names is slow to import

    return unescape(reference)
