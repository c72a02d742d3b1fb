"""Walk a message's parts and fill its views."""

import re

from fast_mail_parser import ParseError, parse_email
from selectolax.lexbor import LexborHTMLParser

from .views import Attachment, Link, Message

_URL = re.compile(r"https?://(?:[^/\s@]*@)?([^/\s:?#<>\"]*)[^\s<>\"]*")


def parse(raw: bytes) -> Message:
    message = Message(size=len(raw))
    if raw.startswith(b"From "):
        raw = raw.partition(b"\n")[2]
    try:
        mail = parse_email(raw)
    except ParseError:
        message.text = message.plain_text = raw.decode("utf-8", "replace")
        return message
    for name, values in mail.headers.items():
        if not name.lower().startswith("x-spam"):
            message.headers.setdefault(name.lower(), []).extend(values)
    message.text = message.plain_text = "\n".join(mail.text_plain).replace("\r", "")
    message.html = "\n".join(mail.text_html).replace("\r", "")
    message.attachments = [Attachment(a.filename, a.mimetype, a.content) for a in mail.attachments]
    message.part_types = ["text/plain"] * len(mail.text_plain) + ["text/html"] * len(mail.text_html)
    message.links = [Link(m[0], m[1].lower(), "") for m in _URL.finditer(message.text)]
    if message.html:
        tree = LexborHTMLParser(message.html)
        tree.strip_tags(["script", "style", "title"])
        message.text = " ".join(tree.text(separator=" ").split())
        message.images = [node.attrs.get("src") or "" for node in tree.tags("img")]
        for node in tree.tags("a"):
            if url := _URL.match(node.attrs.get("href") or ""):
                message.links.append(Link(url[0], url[1].lower(), node.text().strip()))
    return message
