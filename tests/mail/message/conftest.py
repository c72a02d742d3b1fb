import pytest

from deciban.mail.message import parse


@pytest.fixture
def read():
    """Parse a sample with LF and with CRLF line ends, which must give the same views."""

    def read(sample):
        raw = sample.encode() if isinstance(sample, str) else sample
        message = parse(raw)
        assert parse(raw.replace(b"\n", b"\r\n")) == message
        return message

    return read


@pytest.fixture
def read_html(read):
    return lambda html: read("Content-Type: text/html; charset=utf-8\n\n" + html)
