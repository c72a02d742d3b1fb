from base64 import b64encode
from email.headerregistry import Address as StandardAddress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deciban.mail.message import Address, addresses, parse


def word(data, charset="utf-8"):
    return f"=?{charset}?B?{b64encode(data).decode()}?="


SUBJECTS = {
    "folded": ("one\n\t two", "one two"),
    "raw UTF-8": ("Příliš", "Příliš"),
    "words among text": ("a =?iso-8859-1?q?caf=E9_noir?= b", "a café noir b"),
    "neighbours": ("=?utf-8?Q?a?=\n =?latin1?Q?b?=", "ab"),
    "split inside a character": (
        f"{word('发票'.encode()[:4])}\n {word('票'.encode()[1:])}",
        "发票",
    ),
    "encoded line end": ("=?utf-8?q?a=0Ab?=", "a b"),
    "not a word": ("what =? now", "what =? now"),
}


@pytest.mark.parametrize(("value", "subject"), SUBJECTS.values(), ids=SUBJECTS)
def test_subjects(read, value, subject):
    message = read(f"SUBJECT: {value}\n\nbody")
    assert (message.header("subject"), message.damage) == (subject, set())


def test_a_raw_header_takes_the_charset_of_the_body(read):
    message = read("Subject: 你好\nContent-Type: text/plain; charset=gb2312\n\nx".encode("gbk"))
    assert (message.header("subject"), message.damage) == ("你好", {"HEADER_8BIT"})


def test_a_broken_encoded_word_is_still_read(read):
    message = read("Subject: =?utf-8?b?aGk?=\n\n")
    assert (message.header("subject"), message.damage) == ("hi", {"ENCODED_WORD_BROKEN"})


@given(st.lists(st.sampled_from(["A:", "b:", ":", " ", "\t", "x", "//", "--", "<", "\n"])))
def test_a_field_without_a_space_does_not_change_how_the_others_are_read(pieces):
    raw = f"\n{''.join(pieces)}\n\nbody".encode()
    usual, odd = parse(b"First: 12" + raw), parse(b"First:12 " + raw)
    for message in usual, odd:
        del message.headers["first"]
    assert usual == odd


def test_repeated_headers_keep_their_order(read):
    assert read("Received: 1\nTo: x\nReceived: 2\n\n").headers["received"] == ["1", "2"]


@pytest.mark.parametrize(
    "verdict",
    [
        b"X-Spam-Status: Yes,\n\tscore=9 \xff =?x?b?!?=\n",
        b"x-spam-flag : YES\n",
        b"X-Rspamd-Score: 1\nX-Bogosity: Ham\nX-DSPAM-Result: Innocent\nX-Virus-Scanned: yes\n",
        b"X-Microsoft-Antispam-Message-Info: x\nX-Forefront-Antispam-Report: x\n",
    ],
)
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"", b"Subject: s\n\nbody"),
        (b"Subject: s\n", b"\nbody"),
        (b"Subject: s\n", b""),
        (b"From a@b.c Mon\n", b"Subject: s\n\nbody"),
        (b"", b"\xef\xbb\xbfSubject: s\n\nbody"),
        (b"", b"no headers here"),
        (b"", b""),
    ],
)
def test_verdict_headers_change_nothing(read, verdict, before, after):
    assert read(before + verdict + after) == read(before + after)


ADDRESS_LISTS = {
    "": [],
    "undisclosed-recipients:;": [],
    "Jo@Example.COM": [("", "jo@example.com")],
    "Just A Name": [("Just A Name", "")],
    '"Doe, Jo" <jo@a.b>, al@c.d': [("Doe, Jo", "jo@a.b"), ("", "al@c.d")],
    "Doe, Jo <jo@a.b>; Al <al@c.d>": [("Doe, Jo", "jo@a.b"), ("Al", "al@c.d")],
    "jo@a.b (Jo Doe)": [("Jo Doe", "jo@a.b")],
    "team: jo@a.b, al@c.d;": [("", "jo@a.b"), ("", "al@c.d")],
    '"Jo <jo@a.b>': [("Jo", "jo@a.b")],
    '"jo doe"@a.b': [("", '"jodoe"@a.b')],
    "Re: offer <jo@a.b>": [("Re: offer", "jo@a.b")],
    "help@bank.example <x@evil.example>": [("help@bank.example", "x@evil.example")],
    "Bank <a@bank.example> <x@evil.example>": [("Bank <a@bank.example>", "x@evil.example")],
    "x@evil.example (<a@bank.example>)": [("<a@bank.example>", "x@evil.example")],
}


@pytest.mark.parametrize(("value", "expected"), ADDRESS_LISTS.items())
def test_address_lists(value, expected):
    assert addresses(value) == expected


@given(st.text('ab ,;:<>@()"\\', max_size=30), st.sampled_from(["{}", '"{}"']))
def test_no_encoded_name_displaces_the_real_address(name, quoting):
    raw = f"From: {quoting.format(word(name.encode()))} <real@example.com>\n\n".encode()
    assert [a.email for a in addresses(parse(raw).header("from"))] == ["real@example.com"]


def test_an_address_encoded_along_with_its_name_is_found():
    sender = parse(f"From: {word(b'Jo <jo@a.b>')}\n\n".encode()).header("from")
    assert addresses(sender) == [Address("Jo", "jo@a.b")]


@given(st.lists(st.text('aé ,;:<>@()"\\', max_size=8), max_size=4))
def test_lists_written_by_the_standard_library_are_read_back(names):
    value = ", ".join(str(StandardAddress(n, f"u{i}", "a.b")) for i, n in enumerate(names))
    assert [a.email for a in addresses(value)] == [f"u{i}@a.b" for i in range(len(names))]
