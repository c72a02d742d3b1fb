"""Debian's SpamAssassin, rspamd and bogofilter, each set up offline in a temporary folder.

Two of them query outside servers by default. Run them through `peers.py`, which takes the
network away.
"""

import http.client
import json
import os
import re
import resource
import select
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from deciban.mail.sources import IndexEntry

START_SECONDS = 300


class Scan(NamedTuple):
    score: float
    spam: bool  # at the peer's default threshold; "unsure" and "greylist" count as not spam


def tree_usage(pids: list[int]) -> tuple[float, float]:
    """CPU seconds (reaped children included) and proportional resident MB of process trees."""
    cpu = megabytes = 0.0
    for pid in pids:
        process = Path(f"/proc/{pid}")
        ticks = (process / "stat").read_text().rpartition(")")[2].split()[11:15]
        pss = re.findall(r"^Pss:\s+(\d+)", (process / "smaps_rollup").read_text(), re.MULTILINE)
        children = (process / f"task/{pid}/children").read_text().split()
        cpu_below, megabytes_below = tree_usage([int(child) for child in children])
        cpu += sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") + cpu_below
        megabytes += int(pss[0]) / 1024 + megabytes_below
    return cpu, megabytes


class Peer:
    """Call `setup`, `train`, `start`, then `scan` for each message, and always `stop`."""

    def __init__(self, folder: Path, scores_cf: Path | None) -> None:
        self.folder, self.scores_cf = folder, scores_cf
        self.one_shot: list[str] = []  # scans one message on standard input, if the peer can
        self.servers: list[subprocess.Popen[bytes]] = []
        self.env = {"PATH": "/usr/sbin:/usr/bin", "HOME": str(folder), "TMPDIR": str(folder)}

    def setup(self) -> None:
        raise NotImplementedError

    def train(self, mails: list[IndexEntry]) -> None:
        raise NotImplementedError

    def start(self) -> None:
        """Get ready to scan."""

    def scan(self, path: Path) -> Scan:
        raise NotImplementedError

    def stop(self) -> None:
        for server in reversed(self.servers):
            server.terminate()
            server.communicate()  # closes standard input, which is what ends bogofilter

    def cpu(self) -> float:
        """CPU seconds so far of the running servers and of every finished command."""
        done = resource.getrusage(resource.RUSAGE_CHILDREN)
        return tree_usage([server.pid for server in self.servers])[0] + sum(done[:2])

    def memory(self) -> float:
        return tree_usage([server.pid for server in self.servers])[1]

    def run(self, command: list[str], stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> None:
        done = subprocess.run(command, input=stdin, env=self.env, capture_output=True)
        if done.returncode not in ok:
            sys.exit(f"{command[0]} exited with {done.returncode}: {done.stderr[-2000:]!r}")

    def serve(self, command: list[str], ready: str) -> None:
        """Start a daemon (as nobody, under root) and wait for the pattern `ready` in its log."""
        user: dict[str, Any] = {}
        if os.geteuid() == 0:
            user = {"user": "nobody", "group": "nogroup", "extra_groups": []}
            self.run(["chown", "-R", "nobody:nogroup", str(self.folder)])
        log = self.folder / "log"
        with log.open("ab") as out:
            server = subprocess.Popen(
                command, env=self.env, cwd=self.folder, stdout=out, stderr=out, **user
            )
        self.servers.append(server)
        deadline = time.monotonic() + START_SECONDS
        while not re.search(ready, text := log.read_text(errors="replace")):
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"{command[0]} did not start:\n{text[-3000:]}")
            time.sleep(0.1)


class SpamAssassin(Peer):
    """Stock rules (compiled, if sa-compile is installed) and Bayes, in one spamd child."""

    PORT = 7830

    def setup(self) -> None:
        site = shutil.copytree("/etc/spamassassin", self.folder / "site")
        if self.scores_cf:
            shutil.copy(self.scores_cf, site / "72_scores.cf")
        (site / "zz_benchmark.cf").write_text(
            "dns_available no\ndns_server 127.0.0.1\nskip_rbl_checks 1\nskip_uribl_checks 1\n"
            f"use_razor2 0\nuse_pyzor 0\nbayes_path {self.folder}/bayes\n"
            "bayes_auto_learn 0\nbayes_auto_expire 0\n"
            "clear_report_template\nreport _TESTSSCORES(,)_\n"
        )
        self.flags = ["-L", f"--siteconfigpath={site}"]
        self.one_shot = ["spamassassin", "-x", *self.flags]

    def train(self, mails: list[IndexEntry]) -> None:
        listing = self.folder / "train.list"
        listing.write_text("".join(f"{_label(mail)}:file:{mail.path}\n" for mail in mails))
        self.run(["sa-learn", *self.flags, "--max-size=0", "--ham", f"--folders={listing}"])

    def start(self) -> None:
        command = ["spamd", *self.flags, "-x", f"--listen=127.0.0.1:{self.PORT}", "--syslog=stderr"]
        command += ["--max-children=1", "--max-conn-per-child=1000000"]
        self.serve(command, "successfully spawned child")

    def scan(self, path: Path) -> Scan:
        raw = path.read_bytes()
        with socket.create_connection(("127.0.0.1", self.PORT), timeout=400) as connection:
            connection.sendall(b"REPORT SPAMC/1.5\r\nContent-length: %d\r\n\r\n" % len(raw) + raw)
            connection.shutdown(socket.SHUT_WR)  # or a last line without a line feed hangs
            head, _, rules = connection.makefile("rb").read().decode().partition("\r\n\r\n")
        if "EX_OK" not in head:
            sys.exit(f"spamd failed on {path}: {head}")
        # spamd rounds its total to one decimal, which makes ties: add up the rules instead.
        score = round(sum(map(float, re.findall(r"=([-+\d.e]+)", rules))), 4)
        return Scan(score, "Spam: True" in head)


class Rspamd(Peer):
    """Stock local rules and Bayes in Redis, in one scanning worker with Hyperscan loaded."""

    SCAN_PORT, LEARN_PORT = 11333, 11334
    # These need DNS, remote maps or a live SMTP session.
    MODULES_OFF = (
        "arc asn bimi dcc dkim dkim_signing dmarc emails fuzzy_check greylist history_redis"
        " multimap mx_check neural once_received ratelimit rbl replies reputation rspamd_update"
        " spf surbl url_redirector whitelist"
    )

    def setup(self) -> None:
        folder, maps = self.folder, "/etc/rspamd/maps.d"
        overrides = {f"{module}.conf": "enabled = false;" for module in self.MODULES_OFF.split()}
        overrides |= {
            "options.inc": f'filters = "chartable,regexp"; tempdir = "{folder}";'
            'disable_monitoring = true; dns { nameserver = ["127.0.0.1"]; }',
            "logging.inc": 'type = "console";',
            "worker-normal.inc": "count = 1;",
            "worker-proxy.inc": "enabled = false;",
            "classifier-bayes.conf": f'servers = "{folder}/redis.sock"; autolearn = false;',
            "hfilter.conf": "helo_enabled = false; from_enabled = false;",  # these resolve names
            "mid.conf": f'source {{ url = ["{maps}/mid.inc"]; }}',
            "mime_types.conf": f'file = ["{maps}/mime_types.inc"];',
            "phishing.conf": "phishtank_enabled = false; openphish_enabled = false;"
            f'exceptions {{ REDIRECTOR_FALSE = ["{maps}/redirectors.inc"]; }}',
            # This compares Date with the clock, so it would penalise every archived message.
            "groups.conf": "symbols { DATE_IN_PAST { weight = 0.0; } }",
        }
        (folder / "override.d").mkdir()
        for name, text in overrides.items():
            (folder / "override.d" / name).write_text(text + "\n")
        self.serve(
            ["redis-server", "--port", "0", "--unixsocket", f"{folder}/redis.sock", "--save", ""],
            "(?i)ready to accept connections",
        )
        command = ["rspamd", "-f", "-c", "/etc/rspamd/rspamd.conf"]
        command += [f"--var={v}={folder}" for v in ("LOCAL_CONFDIR", "DBDIR", "RUNDIR", "LOGDIR")]
        self.serve(command, r"\(normal\).*full hyperscan database of \d+ regexps has been loaded")

    def train(self, mails: list[IndexEntry]) -> None:
        bulk = {"Learn-Type": "bulk"}  # also learn messages that it already classifies well
        for mail in mails:
            self._post(self.LEARN_PORT, f"/learn{_label(mail)}", Path(mail.path), bulk)

    def scan(self, path: Path) -> Scan:
        reply = self._post(self.SCAN_PORT, "/checkv2", path, {})
        if "score" not in reply:
            sys.exit(f"rspamd failed on {path}: {reply}")
        return Scan(reply["score"], reply["action"] not in ("no action", "greylist"))

    def _post(self, port: int, url: str, path: Path, headers: dict[str, str]) -> Any:
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        connection.request("POST", url, path.read_bytes(), headers)
        reply = json.loads(connection.getresponse().read().decode(errors="replace") or "{}")
        connection.close()
        return reply


class Bogofilter(Peer):
    """Default parameters, in bulk mode: one process reads file names from a pipe."""

    SPAM_CUTOFF = 0.99  # its default, as `bogofilter -Q` shows

    def setup(self) -> None:
        self.one_shot = ["bogofilter", "-C", "-d", str(self.folder)]
        self.run(["bogoutil", "-C", "-l", str(self.folder / "wordlist.db")], b".MSG_COUNT 0 0\n")

    def train(self, mails: list[IndexEntry]) -> None:
        for spam, flag in ((False, "-n"), (True, "-s")):
            names = "".join(f"{mail.path}\n" for mail in mails if mail.spam == spam)
            self.run([*self.one_shot, flag, "-b"], names.encode())

    def start(self) -> None:
        command, pipe = ["stdbuf", "-oL", *self.one_shot, "-b", "-TT"], subprocess.PIPE
        self.servers.append(subprocess.Popen(command, env=self.env, stdin=pipe, stdout=pipe))

    def scan(self, path: Path) -> Scan:
        server = self.servers[0]
        assert server.stdin and server.stdout
        server.stdin.write(bytes(path) + b"\n")
        server.stdin.flush()
        line = server.stdout.readline() if select.select([server.stdout], [], [], 60)[0] else b""
        if not line.startswith(bytes(path) + b" "):
            sys.exit(f"bogofilter failed on {path}: {line!r}")
        score = float(line.split()[-1])
        return Scan(score, score >= self.SPAM_CUTOFF)


def _label(mail: IndexEntry) -> str:
    return "spam" if mail.spam else "ham"


PEERS: dict[str, Callable[[Path, Path | None], Peer]] = {
    "spamassassin": SpamAssassin,
    "rspamd": Rspamd,
    "bogofilter": Bogofilter,
}
