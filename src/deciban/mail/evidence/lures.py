"""Named tests on what a message asks its reader to do, in its words or its attachments.

Honest firms also warn, bill and offer prizes, so those count most beside a doubtful origin.
"""

import re
from collections.abc import Iterator

from . import brands, providers
from .facts import Facts
from .named import Test

TESTS = {
    "LURE_MILLIONS": Test(1.0, "Names a sum in the millions, in a short letter"),
    "LURE_FORTUNE_HINT": Test(1.2, "Has a few phrases of an advance-fee fraud"),
    "LURE_FORTUNE": Test(2.0, "Talks like an advance-fee fraud: heirs, funds, agents"),
    "LURE_FORTUNE_STRONG": Test(1.5, "Has many marks of an advance-fee fraud"),
    "LURE_STRANGER": Test(1.8, "Greets the reader as a stranger would"),
    "LURE_PRIZE": Test(1.2, "Promises a prize or reward"),
    "LURE_THREAT": Test(0.6, "Warns that an account, payment or parcel needs action"),
    "LURE_CURE": Test(2.0, "Sells a miracle cure"),
    "LURE_ADULT": Test(1.2, "Offers sex or dates"),
    "LURE_BLACKMAIL": Test(3.0, "Threatens to publish recordings unless paid"),
    "LURE_FINANCE": Test(0.8, "Offers loans, insurance or easy income"),
    "LURE_PITCH": Test(1.0, "Pitches a service to a stranger"),
    "LURE_FALSE_INVOICES": Test(2.0, "Offers false tax invoices, in Chinese"),
    "LURE_DISCLAIMER": Test(0.5, "Has the small print of bought-in advertising"),
    "LURE_LEADS_ELSEWHERE": Test(
        1.5, "A warning or prize leads to a site that is not the sender's"
    ),
    "LURE_BORROWS_BRAND": Test(
        1.5, "A warning, prize or bill is about a brand that did not send it"
    ),
    "LURE_FROM_FREE_MAIL": Test(1.2, "A warning, prize or loan comes from a free mailbox"),
    "LURE_ON_CHEAP_DOMAIN": Test(1.0, "A cure, prize, date or loan is offered from a cheap domain"),
    "LURE_CALLBACK": Test(2.5, "A bill from a doubtful sender asks for a phone call"),
    "LURE_WRITE_TO_FREE_MAIL": Test(1.2, "An offer of money names a free mailbox to write to"),
    "ATTACHMENT_PROGRAM": Test(3.0, "Has a program, script or disk image attached"),
    "ATTACHMENT_DISGUISED": Test(2.0, "An attachment's name hides its real type"),
    "ATTACHMENT_WEB_PAGE": Test(0.8, "Has a web page or drawing attached"),
    "ATTACHMENT_PHISHING_PAGE": Test(2.5, "An attached page asks for a password or hides a script"),
    "ATTACHMENT_RARE_ARCHIVE": Test(
        1.2, "Has a kind of archive or macro file that malware favours"
    ),
    "ATTACHMENT_BARE_BILL": Test(
        0.8, "A free mailbox sends a bill or warning with hardly any text"
    ),
}

# Test -> the kind of phrase, and how many different ones it takes.
_PHRASE_TESTS = {
    "LURE_FORTUNE_HINT": ("fortune", 3),
    "LURE_FORTUNE": ("fortune", 4),
    "LURE_FORTUNE_STRONG": ("fortune", 6),
    "LURE_STRANGER": ("stranger", 1),
    "LURE_PRIZE": ("prize", 2),
    "LURE_THREAT": ("threat", 2),
    "LURE_CURE": ("cure", 3),
    "LURE_ADULT": ("adult", 2),
    "LURE_BLACKMAIL": ("blackmail", 4),
    "LURE_FINANCE": ("finance", 2),
    "LURE_PITCH": ("pitch", 3),
    "LURE_FALSE_INVOICES": ("false invoices", 2),
    "LURE_DISCLAIMER": ("disclaimer", 2),
}
_SHORT_TEXT = 300
_NOTE = 600
_LETTER = 2800
_MILLIONS = re.compile(rb"0(?:[,.]000){2}|0 ?m(?:illion|\b)")
_PHONE = re.compile(rb"000\W{1,3}000\W{1,3}0000|\+0[0 ().-]{9}")
_MAILBOX = re.compile(r"@([a-z0-9.-]+[a-z])")
_PROGRAMS = frozenset(
    "exe scr pif com bat cmd vbs vbe jse wsf hta lnk msi cpl iso img vhd one chm reg xll".split()
)
_WEB_PAGES = frozenset("html htm shtml xhtml svg".split())
_RARE_ARCHIVES = frozenset("rar ace arj cab lzh z r00 r01 uue docm xlam".split())
_DISGUISED = re.compile(r"[._](?:pdf|docx?|xlsx?|jpe?g|png|txt|mp3|wav)[ _.]*\.\w+$|\u202e")
_PHISHING_PAGE = re.compile(
    rb"type=.?password|atob\(|unescape\(|location\.(?:href|replace)|http-equiv=.?refresh"
)
_PAGE_BYTES_READ = 200_000


def run(facts: Facts) -> Iterator[str]:
    if facts.phrases:
        yield from _words(facts)
    if facts.message.attachments:
        yield from _attachments(facts)


def _words(facts: Facts) -> Iterator[str]:
    counts, author = facts.phrases, facts.author
    # A short note has room for fewer phrases.
    is_note = len(facts.text) < _NOTE
    for name, (kind, needed) in _PHRASE_TESTS.items():
        if counts.get(kind, 0) >= (needed - is_note if needed > 2 else needed):
            yield name
    if "fortune" in counts and len(facts.text) < _LETTER and _MILLIONS.search(facts.text):
        yield "LURE_MILLIONS"
    urges = "threat" in counts or "prize" in counts
    if urges and facts.leads_elsewhere:
        yield "LURE_LEADS_ELSEWHERE"
    borrows = False
    if (urges or "bill" in counts) and (facts.author_is_anyone or author.famous):
        named = brands.brands_named(facts.text[:120].decode(errors="ignore"))
        borrows = bool(named) and not any(brands.owns(author.label, brand) for brand in named)
        if borrows:
            yield "LURE_BORROWS_BRAND"
    if author.free_mail and counts["threat"] + counts["prize"] + counts["finance"] >= 2:
        yield "LURE_FROM_FREE_MAIL"
    sells = counts["cure"] + counts["prize"] + counts["adult"] + counts["finance"]
    if sells >= 2 and any(
        site.cheap or site.throwaway for site in facts.origins + facts.main_sites
    ):
        yield "LURE_ON_CHEAP_DOMAIN"
    doubtful = borrows or author.free_mail or facts.to_many_or_nobody
    doubtful |= "renewal brand" in counts and not author.famous
    if doubtful and "bill" in counts and "hotline" in counts and _PHONE.search(facts.text):
        yield "LURE_CALLBACK"
    if counts["fortune"] + counts["finance"] + counts["prize"] >= 2 and _names_free_mail(facts):
        yield "LURE_WRITE_TO_FREE_MAIL"


def _names_free_mail(facts: Facts) -> bool:
    text = facts.message.text[:6000].lower()
    for own in facts.sender.email, facts.recipient:
        text = text.replace(own, "") if own else text
    return any(map(providers.is_free_mail, _MAILBOX.findall(text)))


def _attachments(facts: Facts) -> set[str]:
    found = set()
    for filename, _, content in facts.message.attachments[:20]:
        name = filename[-100:].lower().rstrip(". ")
        kind = name.rpartition(".")[2] if "." in name else ""
        if kind in _PROGRAMS and "@" not in name:
            found.add("ATTACHMENT_PROGRAM")
        elif kind in _RARE_ARCHIVES:
            found.add("ATTACHMENT_RARE_ARCHIVE")
        elif kind in _WEB_PAGES:
            found.add("ATTACHMENT_WEB_PAGE")
            if _PHISHING_PAGE.search(content[:_PAGE_BYTES_READ].lower()):
                found.add("ATTACHMENT_PHISHING_PAGE")
        else:
            continue
        if _DISGUISED.search(name):
            found.add("ATTACHMENT_DISGUISED")
    urges = "bill" in facts.phrases or "threat" in facts.phrases
    if urges and facts.author.free_mail and len(facts.message.text) < _SHORT_TEXT:
        found.add("ATTACHMENT_BARE_BILL")
    return found
