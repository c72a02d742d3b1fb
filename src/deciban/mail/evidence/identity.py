"""When two files are the same message."""

import hashlib

from deciban.mail.message import Message

_IDENTIFYING_HEADERS = ("message-id", "from", "to", "date", "subject")


def message_key(message: Message) -> bytes:
    """A digest that survives delivery: added headers, other line ends, a trip through an mbox.

    The body counts as well as the Message-ID, which a sender can copy from someone else's mail.
    """
    digest = hashlib.sha256()
    pieces = [" ".join(message.header(name).split()) for name in _IDENTIFYING_HEADERS]
    pieces += [message.plain_text.strip(), message.html.strip()]
    digest.update("\0".join(pieces).replace(">From ", "From ").encode())
    for attachment in message.attachments:
        digest.update(attachment.content.replace(b"\r", b"").strip())
    return digest.digest()[:16]
