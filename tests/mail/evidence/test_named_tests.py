import pytest

from deciban.mail import Filter
from deciban.mail.evidence import TESTS, extract
from deciban.mail.evidence.deception import TESTS as TRICKS
from deciban.mail.message import parse
from support.made_up_mail import EXAMPLES, compose, compose_html

ARRIVED = "from a by b; Tue, 03 Nov 2026 10:00:00 +0000"
FILLER = " ".join(f"ordinary{number}word" for number in range(99))

FIRING = {
    "RECIPIENTS_SEVERAL": compose(to="a@x.test, b@x.test", cc="c@x.test, d@x.test"),
    "RECIPIENTS_MANY": compose(to=", ".join(f"u{n}@x.test" for n in range(10))),
    "RECIPIENTS_UNDISCLOSED": compose(to="undisclosed-recipients:;"),
    "TEXT_NONE": compose(""),
    "TEXT_LONG": compose("word " * 1100),
    "HTML_ONLY": compose_html("<p>Hello"),
    "LINKS_MANY": compose(" ".join(f"https://example.org/{n}" for n in range(11))),
    "DATE_MISSING": compose(date=None),
    "DATE_MALFORMED": compose(date="soon"),
    "DATE_IN_FUTURE": compose(date="Thu, 05 Nov 2026 10:00:00 +0000", received=ARRIVED),
    "DATE_IN_PAST": compose(date="Thu, 01 Oct 2026 10:00:00 +0000", received=ARRIVED),
    "FROM_MALFORMED": compose(sender="Box <box@[Mystery.box.]>"),
    "MESSAGE_ID_MALFORMED": compose(message_id="12345"),
    "HEADER_REPEATED": b"From: boss@example.com\n" + compose(),
    "SUBJECT_CAPITALS": compose(subject="READ THIS NOW"),
    "BOUNDARY_MISSING": compose(content_type="multipart/mixed"),
    "HIDDEN_TEXT": compose_html(f"<p>Buy<div style='display:none'>{FILLER}</div>"),
    "ZERO_WIDTH_IN_WORDS": compose(subject="Pay\u200bment fai\u200bled"),
    "LOOKALIKE_LETTERS": compose(subject="Your Pаypаl account"),
    "STYLED_LETTERS": compose(subject="𝐋𝐚𝐬𝐭 chance"),
    "SPACED_LETTERS": compose(subject="V.I.A.G.R.A"),
    "LINK_TEXT_MISMATCH": compose_html("<a href='https://evil.test/x'>https://www.bank.test</a>"),
    "LINK_USER_TRICK": compose("https://www.bank.test@evil.test/"),
    "LINK_TO_IP_ADDRESS": compose("http://203.0.113.9/login"),
    "NAME_SHOWS_OTHER_ADDRESS": compose(sender='"help@bank.test" <x@evil.test>'),
}
HONEST = {
    "czech": compose("Příliš žluťoučký kůň úpěl ďábelské ódy. " * 9, subject="Žádost o schůzku"),
    "greek": compose("Καλημέρα, το meeting είναι στις 10 με το iPhone. " * 9, subject="Συνάντηση"),
    "russian": compose("Привет, купил iPhone и Macбук, встретимся вечером завтра. " * 9),
    "chinese": compose("明天下午三点开会，请带上iPad和PPT。" * 9, subject="会议通知"),
    "persian": compose("می\u200cخواهم فردا می\u200cآیم " * 9, subject="می\u200cروم"),
    "science": compose("Add 5 μg at ΔT of 3 K across 10 kΩ, with TNFα. " * 9),
    "preview line": compose_html(
        "<div style='display:none'>This week: five soups for a cold evening"
        + "&zwnj;&nbsp;" * 400
        + "</div><p>Soup is good."
    ),
    "own click counter": compose_html("<a href='https://click.example.org/1'>www.bank.test</a>"),
    "router": compose("The printer is at http://192.168.1.20/ now."),
    "list rewrites sender": compose(sender='"ann@a.test via Potters" <potters@lists.test>'),
}


def fired(raw):
    return extract(parse(raw)).tests


@pytest.mark.parametrize("name", FIRING)
def test_fires_on_its_case_and_not_on_plain_mail(name):
    assert name in fired(FIRING[name])
    assert name not in fired(compose())
    assert set(fired(FIRING[name])) <= TESTS.keys()


@pytest.mark.parametrize("kind", HONEST)
def test_honest_mail_is_no_trick(kind):
    assert TRICKS.keys().isdisjoint(fired(HONEST[kind]))


def test_a_date_beyond_any_calendar_is_malformed():
    evidence = extract(parse(compose(date=f"Mon, 4 Jan 2027 10:00:00 +{'9' * 23}")))
    assert evidence.time is None
    assert "DATE_MALFORMED" in evidence.tests


def test_other_filters_verdicts_are_not_evidence():
    raw = compose()
    forged = b"X-Spam-Flag: YES\nX-Rspamd-Score: 99\nX-Acme-Junk: no\nStatus: RO\n" + raw
    assert extract(parse(forged)).pack() == extract(parse(raw)).pack()


@pytest.mark.parametrize("label", ["ham", "spam"])
def test_the_shipped_model_sorts_the_samples(tmp_path, label):
    spam_filter = Filter(tmp_path)
    verdicts = {spam_filter.check(path.read_bytes()).spam for path in (EXAMPLES / label).iterdir()}
    assert verdicts == {label == "spam"}


def test_gtube_is_spam_whatever_was_learned(tmp_path):
    gtube = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"
    raw = compose(f"{FILLER * 9}\n{gtube}")
    spam_filter = Filter(tmp_path)
    spam_filter.learn(raw, spam=False)
    verdict = spam_filter.check(raw)
    assert verdict.spam
    assert "GTUBE" in [hit.name for hit in verdict.hits]
