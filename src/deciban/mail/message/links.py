"""Where a link leads, and the links in plain text."""

import re
from functools import lru_cache

from .views import Link

# Browsers read any number of slashes and backslashes after a web scheme.
_AUTHORITY = re.compile(r"(?:(?i:https?|ftp|wss?):|[/\\]{2})[/\\]*+([^/\\?#]*+)")
_ORDINARY_HOST = re.compile(r"(?:[a-z0-9_-]*+\.)*[a-z][a-z0-9_-]*+")
_SPACE_AND_CONTROLS = "".join(map(chr, range(33)))
# Both start with a literal, which makes the search ten times faster.
_URL_REST = r"""[^\s<>"\x00-\x1f、，；！（）【】《》「」“”\ufffd]++"""
_AFTER_SCHEME = re.compile(rf"://(?:(?<=(?i:ttp|ftp)://)|(?<=(?i:ttps)://)){_URL_REST}")
_AFTER_WWW = re.compile(rf"\.(?<=[Ww]{{3}}\.)(?<![A-Za-z0-9./@-]....)[\w-]++\.{_URL_REST}")
_SCHEME_BEFORE = re.compile(r"(?i:https?|ftp)\Z", re.ASCII)
# Chinese and Japanese put no space after a URL, and brackets enclose one.
_END_OF_BARE_HOST = re.compile(r"[^/?#]*?[A-Za-z0-9](?=[\u3000-\ud7ff\uff00-\uffef),\]|*'])")
_LONGEST_HOST = 1024


def clean_url(url: str) -> str:
    """Less the characters that browsers ignore."""
    url = url.strip(_SPACE_AND_CONTROLS)
    if "\n" in url or "\t" in url or "\r" in url:
        url = url.replace("\n", "").replace("\t", "").replace("\r", "")
    return url


def host_of(url: str) -> str:
    """The host that a browser would connect to, in lower-case ASCII, or ""."""
    authority = _AUTHORITY.match(url)
    return _host_in(authority[1].rpartition("@")[2][:_LONGEST_HOST]) if authority else ""


@lru_cache(maxsize=4096)
def _host_in(host_and_port: str) -> str:
    host = host_and_port.lower()
    host = host[: host.find("]") + 1] if host.startswith("[") else host.partition(":")[0]
    if not host or _ORDINARY_HOST.fullmatch(host):
        return host
    # Escapes, other scripts and numeric addresses are rare, and this import is slow.
    from ada_url import URL

    try:
        return URL(f"http://{host}/").hostname.rstrip(".")
    except ValueError:
        return ""


def resolve(base: str, url: str) -> str:
    """A relative `url` made absolute by the page's <base>."""
    from ada_url import join_url

    try:
        return join_url(base, url)
    except ValueError:
        return url


def bare_links(text: str, most: int) -> list[Link]:
    """The first `most` URLs that a mail reader would turn into links."""
    spans: list[tuple[int, int, int]] = []
    for count, found in enumerate(_AFTER_SCHEME.finditer(text)):
        if count >= most:
            break
        start = found.start()
        if scheme := _SCHEME_BEFORE.search(text, max(start - 5, 0), start):
            spans.append((scheme.start(), start + 3, found.end()))
    for count, found in enumerate(_AFTER_WWW.finditer(text)):
        if count >= most:
            break
        spans.append((found.start() - 3, found.start() - 3, found.end()))
    links, done = [], 0
    for start, host_start, end in sorted(spans)[:most]:
        if start < done:
            continue
        done = end
        host = _END_OF_BARE_HOST.match(text, host_start, end)
        if host and "@" not in text[host_start:end]:
            end = host.end()
        url = text[start:end].rstrip(".,;:!?'*]}。")
        if url.endswith(")") and "(" not in url:
            url = url.rstrip(".,;:!?)")
        if start == host_start:
            url = "http://" + url
        links.append(Link(url, host_of(url), ""))
    return links
