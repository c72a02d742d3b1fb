"""Generated messages: two vocabularies that overlap, so that a filter has something to learn."""

import random
from email.utils import formatdate
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples" / "mail"

_COMMON = "the and you for this that with have from will about please today our your".split()
_OWN = {
    False: "minutes agenda kiln glaze studio rota clay wheel firing shelf tuesday lunch".split(),
    True: "jackpot voucher bonus casino lucky claim spins wager payout instant exclusive".split(),
}


def compose(body="Hello.", **headers):
    """A message. Header names use _ for -, `sender` is From, and None leaves a header out."""
    fields = {
        "from": headers.pop("sender", "Ann Lee <ann@example.org>"),
        "to": "bo@example.net",
        "subject": "Tuesday",
        "date": "Tue, 03 Nov 2026 10:00:00 +0000",
        "message_id": "<1@example.org>",
        "content_type": "text/plain; charset=utf-8",
    } | headers
    lines = [f"{name.replace('_', '-').title()}: {v}\n" for name, v in fields.items() if v]
    return f"{''.join(lines)}\n{body}\n".encode()


def compose_html(body, **headers):
    return compose(body, content_type="text/html; charset=utf-8", **headers)


def message(number, spam):
    chance = random.Random(2 * number + spam)
    words = chance.choices(_OWN[spam] * 3 + _OWN[not spam][:2] + _COMMON * 3, k=60)
    host = f"{'promo' if spam else 'potters'}{number % 7}.example"
    return compose(
        " ".join(words),
        sender=f"{chance.choice(_OWN[spam])}{number}@{host}",
        subject=" ".join(words[:4]),
        date=formatdate(1_790_000_000 + 3600 * number),
        message_id=f"<{number}@{host}>",
    )


def messages(count, spam, start=0):
    return [message(number, spam) for number in range(start, start + count)]


def write_index(folder, count, start=0):
    """Write `count` messages of each class, and return the path of their index."""
    folder.mkdir(parents=True, exist_ok=True)
    lines = []
    for number in range(start, start + count):
        for label in "ham", "spam":
            (folder / f"{label}{number}.eml").write_bytes(message(number, label == "spam"))
            lines.append(f"{label}\t{label}{number}.eml\n")
    (folder / "index.tsv").write_text("".join(lines))
    return folder / "index.tsv"
