"""Rules in the processes that mail passes through."""

import fcntl
import os

from deciban.mail.rules.cache import cache_folder
from deciban.mail.rules.ruleset import RuleSet
from support.dns_server import DnsServer
from support.running_server import Server, wait_for

MESSAGE = b"""Received: from relay.example.net (relay.example.net [198.51.100.7])
\tby mx.example.com (Postfix) with ESMTP id 4AB12; Mon, 4 Mar 2024 10:00:00 +0000
From: renee@example.org
Subject: Watches

See http://shop.example.net/ and http://203.0.113.9/ for filler7.
"""
NETWORK_RULES = """
header    RELAY   eval:check_rbl('bl-lastexternal', 'bl.test.', '127.0.0.2')
header    NO_BIT  eval:check_rbl_sub('bl-lastexternal', '4')
urirhssub LINK    uri.test. A 2
body      LINK    eval:check_uridnsbl('LINK')
uridnsbl  NUMERIC bl.test. A
body      NUMERIC eval:check_uridnsbl('NUMERIC')
askdns    AUTHOR  _AUTHORDOMAIN_.from.test TXT /listed/
meta      BOTH    RELAY && LINK
"""
LISTED = {"A": ["127.0.0.2"]}
ZONE = {
    "7.100.51.198.bl.test": LISTED,
    "9.113.0.203.bl.test": LISTED,
    "example.net.uri.test": LISTED,
    "example.org.from.test": {"TXT": ["listed since May"]},
}


def test_the_server_makes_the_look_ups_of_network_rules(write, tmp_path):
    options = "--http=127.0.0.1:0", "--rule-lists", f"--rules={write(NETWORK_RULES)}"
    with DnsServer(ZONE) as dns, Server(tmp_path, *options, f"--resolver={dns.address}") as server:
        hits = server.hits(MESSAGE)
    assert hits >= {"RELAY", "LINK", "NUMERIC", "AUTHOR", "BOTH"}
    assert "NO_BIT" not in hits


def test_no_message_waits_for_the_compiler_and_only_one_runs(write):
    path = write("".join(f"body FILLER_{n} /filler{n}\\b/\n" for n in range(60)))
    rules = RuleSet([path])
    os.makedirs(cache_folder())
    with open(cache_folder() / "compiling.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert rules.fired(MESSAGE) == ["FILLER_7"]
        assert not rules._has_started_compiler
    assert rules.fired(MESSAGE) == ["FILLER_7"]
    wait_for(lambda: list(cache_folder().glob("[0-9a-f]*.hs")), 120)
    assert RuleSet([path]).is_compiled
