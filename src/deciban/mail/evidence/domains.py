"""Who is behind a host name: its registered domain, and whether anyone can rent it."""

from functools import cache, lru_cache

from publicsuffixlist import PublicSuffixList

# Set aside for examples (RFC 2606), so exported and sample mail uses them.
_RESERVED_DOMAINS = frozenset({"example.com", "example.net", "example.org"})


@cache
def _suffixes(*, registries_only: bool) -> PublicSuffixList:
    # Encoding the few non-Latin suffixes would take most of the time that loading does.
    return PublicSuffixList(only_icann=registries_only, accept_encoded_idn=False)


@lru_cache(maxsize=20_000)
def registered_domain(host: str) -> str:
    """The part of `host` that has one owner: `shop.co.uk` for `mail.shop.co.uk`."""
    if is_address(host):
        return host
    return _suffixes(registries_only=False).privatesuffix(host) or host


def is_rented(host: str) -> bool:
    """Whether a hosting firm hands out names like this one, as `pages.dev` does."""
    suffix = _suffixes(registries_only=False).publicsuffix(host) or ""
    return "." in suffix and suffix != _suffixes(registries_only=True).publicsuffix(host)


def is_address(host: str) -> bool:
    """Whether `host` is an IP address, in any spelling that browsers accept."""
    last = host.rpartition(".")[2]
    return last.isdigit() or last.startswith("0x") or ":" in host


def is_public(domain: str) -> bool:
    """Whether someone could have registered `domain`, unlike `example.com` or `printer.lan`."""
    ending = domain.rpartition(".")[2]
    exists = _suffixes(registries_only=False).publicsuffix(f"a.{ending}", accept_unknown=False)
    return (exists is not None or ending.startswith("xn--")) and domain not in _RESERVED_DOMAINS
