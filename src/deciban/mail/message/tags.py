"""HTML source to tags and text, by the HTML standard's tokenising rules, in linear time."""

import re
from functools import lru_cache

# Splitting on this gives text, token, text, ... A token is a tag or comment without its "<",
# or a whole element whose content is not markup. Each turn of a repeated group takes memory, so
# the turns are bounded and a slower pattern reads the rest.
TOKEN = re.compile(
    r"""<(
        /[^>"']*+>  # This branch and the next only take the usual tags sooner.
      | (?![sS][tTcC][yYrR]|[tT][iI])[A-Za-z][^>"']*+(?:>|(?:(?<==)"[^"]*+"[^>"']*+){1,99}>)
      | (?=[sStT])(?i:
            style(?=[\s/>])[^<]*+(?:<(?!/style)[^<]*+){0,999}.*?(?=</style|\Z)
          | script(?=[\s/>])[^<]*+(?:<(?!/script)[^<]*+){0,999}.*?(?=</script|\Z)
          | title(?=[\s/>])[^<]*+
        )
      | /?[A-Za-z][^>"']*+
        (?:(?:(?<==)|(?<==\s))(?:"[^"]*+"|'[^']*+')[^>"']*+|["'][^>"']*+){0,9999}[^>]*+>?
      | !--(?:-?>|[^-]*+(?:-(?!-!?>)[^-]*+){0,999}.*?(?:--!?>|\Z))
      | [!?/][^>]*+>?
    )""",
    re.VERBOSE | re.ASCII | re.DOTALL,
)
TAG_NAME = re.compile(r"/?[A-Za-z][^\s/>]*+", re.ASCII)
_ATTRIBUTE = re.compile(
    r"""([^\s/>=]++)(?:\s*+=\s*+["']?+((?<=")[^"]*+(?=")|(?<=')[^']*+(?=')|[^\s>]*+)["']?+)?""",
    re.ASCII,
)
_NUMBER = r"#(?:[xX]0{0,5000}[0-9A-Fa-f]{1,8}|0{0,5000}[0-9]{1,8});?"
_REFERENCE_IN_TEXT = re.compile(rf"&({_NUMBER}|[A-Za-z][A-Za-z0-9]{{1,31}}+;?)")
# In a URL, "&copy=1" is not a copyright sign.
_REFERENCE_IN_ATTRIBUTE = re.compile(rf"&({_NUMBER}|[A-Za-z][A-Za-z0-9]{{1,31}}+;)")
_LEADING_ZEROS = re.compile(r"(?<=[#xX])0+(?=[0-9A-Fa-f])")


def attributes(tag: str, start: int) -> dict[str, str]:
    """The first value of each attribute from `start` on, with character references left in."""
    return {name.lower(): value for name, value in reversed(_ATTRIBUTE.findall(tag, start))}


def is_unclosed_comment(token: str) -> bool:
    return token.startswith("!--") and not token.endswith(("-->", "--!>"))


def unescape_text(text: str) -> str:
    return _unescape(text.replace("&nbsp;", " "), _REFERENCE_IN_TEXT) if "&" in text else text


def unescape_attribute(value: str) -> str:
    if "&" not in value:
        return value
    if value.count("&amp;") == value.count(";") and "&#" not in value:
        return value.replace("&amp;", "&")
    return _unescape(value, _REFERENCE_IN_ATTRIBUTE)


def _unescape(text: str, reference: re.Pattern[str]) -> str:
    pieces = reference.split(text)
    pieces[1::2] = map(_character, pieces[1::2])
    return "".join(pieces)


@lru_cache(maxsize=1024)
def _character(reference: str) -> str:
    from html import unescape  # its table of names is slow to import

    if reference[0] == "#":
        reference = _LEADING_ZEROS.sub("", reference)  # int() refuses thousands of digits
    return unescape("&" + reference)
