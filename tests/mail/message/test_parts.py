from base64 import b64encode

import pytest

from deciban.mail.message import Attachment, parse


def multipart(subtype, *parts, boundary="b"):
    body = "".join(f"--{boundary}\n{part}\n" for part in parts)
    return f'Content-Type: multipart/{subtype}; boundary="{boundary}"\n\n{body}--{boundary}--\n'


def base64(text):
    return b64encode(text.encode()).decode()


HTML = "Content-Type: text/html\n\n<p>rich"
BASE64 = "Content-Transfer-Encoding: base64\n\n"

# Sample, the words a reader gets from it, and its damage.
SAMPLES = {
    "empty": ("", "", ""),
    "no body": ("Subject: hi\n", "", ""),
    "no headers": ("Dear friend,\nhello\n\nagain", "Dear friend, hello again", ""),
    "only a URL": ("http://example.com/x\n", "http://example.com/x", ""),
    "mbox line": ("From a@example.com Mon Jan  1 00:00:00 2024\nSubject: s\n\nhi", "hi", ""),
    "byte order mark": ("\ufeffContent-Type: text/html\n\n<b>hi", "hi", ""),
    "no blank line": ("Subject: s\nbuy now\n", "buy now", "HEADER_MALFORMED"),
    "stray header line": ("To: a@b.c\njunk here\n" + HTML, "rich", "HEADER_MALFORMED"),
    "stray line before base64": (BASE64[:-1] + "junk\n\naGk=", "hi", "HEADER_MALFORMED"),
    "unindented boundary": (
        "Content-Type: multipart/mixed;\nboundary=b\n\n--b\n\nhi\n--b--",
        "hi",
        "HEADER_MALFORMED",
    ),
    "soft line breaks": (
        "Content-Transfer-Encoding: Quoted-Printable\n\nca=\nf= \n=C3=A9",
        "café",
        "",
    ),
    "base64 with junk": (BASE64 + "aGVs*bG8g!dGhlcmU=", "hello there", "BASE64_BROKEN"),
    "base64 cut short": (BASE64 + "aGVsbG8gdGhlc", "hello the", "BASE64_BROKEN"),
    "base64 padded on each line": (BASE64 + "b25lIA==\ndHdv\n", "one two", "BASE64_BROKEN"),
    "base64 and a list footer": (
        BASE64 + "aGk=\n\nTo leave the list, write to us.\n",
        "hi To leave the list, write to us.",
        "BASE64_BROKEN",
    ),
    "unknown encoding": ("Content-Transfer-Encoding: x\n\nhi", "hi", "TRANSFER_ENCODING_UNKNOWN"),
    "malformed type": ("Content-Type: html\n\n<b>hi", "hi", "CONTENT_TYPE_MALFORMED"),
    "boundary not declared": (
        f"Content-Type: multipart/mixed\n\n--x\n{HTML}\n--x--\n",
        "rich",
        "BOUNDARY_MISSING",
    ),
    "boundary never used": (
        "Content-Type: multipart/mixed; boundary=b\n\nhi",
        "hi",
        "BOUNDARY_MISSING",
    ),
    "boundary unclosed": (multipart("mixed", "\nhi")[:-6], "hi", "BOUNDARY_UNCLOSED"),
    "inner boundary unclosed": (
        multipart("mixed", multipart("mixed", "\none", boundary="c")[:-6], "\ntwo"),
        "one two",
        "BOUNDARY_UNCLOSED",
    ),
    "boundary reused": (multipart("mixed", multipart("mixed", "\none"), "\ntwo"), "one two", ""),
    "boundary as a prefix": (multipart("mixed", "\none\n--bb\ntwo"), "one --bb two", ""),
    "alternatives": (multipart("alternative", HTML, "\nplain"), "rich", ""),
    "blank HTML alternative": (multipart("alternative", "\nplain", HTML[:-7]), "plain", ""),
    "HTML deep inside": (
        multipart(
            "mixed",
            multipart(
                "alternative", "\nplain", multipart("related", HTML, boundary="d"), boundary="c"
            ),
            "\nfooter",
        ),
        "rich footer",
        "",
    ),
    "nested message": (
        multipart("mixed", "\nsee", "Content-Type: message/rfc822\n\nSubject: s\n" + HTML),
        "see rich",
        "",
    ),
    "encoded nested message": (
        "Content-Type: message/rfc822\n" + BASE64 + base64(HTML),
        "rich",
        "",
    ),
    "digest": (multipart("digest", "\nSubject: a\n\none", "\nSubject: b\n\ntwo"), "one two", ""),
}


@pytest.mark.parametrize(("sample", "words", "damage"), SAMPLES.values(), ids=SAMPLES)
def test_text_is_recovered_and_damage_named(read, sample, words, damage):
    message = read(sample)
    assert message.text.split() == words.split()
    assert message.damage == set(damage.split())


def test_every_view_of_an_ordinary_message(read):
    attachment = (
        "Content-Type: Application/PDF; name=old.pdf\n"
        "Content-Disposition: attachment;\n filename*0*=iso-8859-2''%FA%E8et; filename*1=.pdf\n"
        + BASE64
        + base64("%PDF\r\n")
    )
    body = multipart("alternative", "\nplain http://a.example/", HTML, boundary="c")
    message = read("Subject: s\n" + multipart("mixed", body, attachment))
    assert list(message.headers) == ["subject", "content-type"]
    assert (message.text, message.html) == ("rich", "<p>rich")
    assert message.plain_text == "plain http://a.example/"
    assert [link.host for link in message.links] == ["a.example"]
    assert message.attachments == [Attachment("účet.pdf", "application/pdf", b"%PDF\r\n")]
    assert message.part_types == [
        "multipart/mixed",
        "multipart/alternative",
        "text/plain",
        "text/html",
        "application/pdf",
    ]


def test_an_attached_page_is_not_text(read):
    message = read('Content-Disposition: attachment; filename="a;b.html"\n' + HTML)
    assert message.text == ""
    assert message.attachments == [Attachment("a;b.html", "text/html", b"<p>rich")]


CHINESE = "本公司代开各类发票，价格优惠，欢迎来电咨询。"
# Text, its real charset, its label, and the damage.
CHARSETS = {
    "GB2312 is really GB18030": ("朱镕基 €", "gb18030", "gb2312", ""),
    "Latin-1 is really Windows-1252": ("“café”", "cp1252", "ISO-8859-1", ""),
    "Japanese": ("こんにちは", "iso2022_jp", "iso-2022-jp", ""),
    "Korean under Outlook's label": ("안녕하세요", "cp949", "ks_c_5601-1987", ""),
    "Czech": ("Příliš žluťoučký", "cp1250", "windows-1250", ""),
    "unlabelled UTF-8": ("Příliš", "utf-8", "", ""),
    "unlabelled Chinese": (CHINESE, "gbk", "", "CHARSET_MISSING"),
    "UTF-8 called Latin-1": ("café", "utf-8", "iso-8859-1", "CHARSET_WRONG"),
    "UTF-8 called GB2312": (CHINESE, "utf-8", "gb2312", "CHARSET_WRONG"),
    "Chinese called UTF-8": (CHINESE, "gbk", "utf-8", "CHARSET_WRONG"),
    "Chinese called Latin-1": (CHINESE, "gbk", "iso-8859-1", "CHARSET_WRONG"),
    "Latin-1 called ASCII": ("un café, déjà", "latin-1", "us-ascii", "CHARSET_WRONG"),
    "ASCII called UTF-16": ("buy it now", "ascii", "utf-16", "CHARSET_WRONG"),
    "made-up label": ("café", "utf-8", "%CHARSET", "CHARSET_UNKNOWN"),
    "a codec that is no charset": ("\\ud800", "ascii", "unicode_escape", "CHARSET_UNKNOWN"),
}


@pytest.mark.parametrize(("text", "codec", "label", "damage"), CHARSETS.values(), ids=CHARSETS)
def test_charsets(read, text, codec, label, damage):
    message = read(f'Content-Type: text/plain; charset="{label}"\n\n'.encode() + text.encode(codec))
    assert (message.text, message.damage) == (text, set(damage.split()))


def test_line_ends_inside_base64_are_normalised():
    assert parse((BASE64 + base64("a\r\nb\rc")).encode()).text == "a\nb\nc"
