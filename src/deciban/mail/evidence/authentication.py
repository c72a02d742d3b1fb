"""Named tests on SPF, DKIM, DMARC and block lists."""

from collections.abc import Iterator

from deciban.mail.delivery import Delivery
from deciban.mail.message import Message

from .facts import Facts
from .named import Test

TESTS = {
    "SENDER_FORGED": Test(3.0, "The domain in From disowns the message"),
}


def with_trusted_results(delivery: Delivery, message: Message, servers: frozenset[str]) -> Delivery:
    return delivery


def run(facts: Facts) -> Iterator[str]:
    authentication = facts.delivery.authentication
    if authentication and authentication.forged:
        yield "SENDER_FORGED"
