"""Train and test one peer spam filter, in a network namespace that has only loopback.

Import `run_peer`, or run this file to get its result as JSON. It needs Linux, and these Debian
packages: iproute2; spamassassin, spamd and sa-compile; rspamd and redis-server; bogofilter.
"""

import argparse
import json
import os
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from deciban.mail.sources import IndexEntry, read_index
from peer_filters import PEERS, Peer

ONE_OFF_RUNS = 5


@dataclass
class Run:
    """What one filter made of a test index, in index order, and what that cost."""

    scores: list[float]
    flagged: list[bool]
    train_cpu_s: float
    check_cpu_ms: float  # a message
    memory_mb: float
    one_off_wall_s: float | None = None  # the median for one message in a new process
    one_off_cpu_s: float | None = None


def run_peer(name: str, train: Path, test: Path, scores_cf: Path | None = None) -> Run:
    """Measure a peer. `scores_cf` is upstream's 72_scores.cf, which Debian's package lacks."""
    user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
    command = ["unshare", "--net", *user, sys.executable, __file__, name, "--isolated"]
    command += [f"--train={train}", f"--test={test}"]
    if scores_cf:
        command.append(f"--scores-cf={scores_cf}")
    done = subprocess.run(command, stdout=subprocess.PIPE)
    if done.returncode != 0:
        sys.exit(f"{name} could not be measured")
    return Run(**json.loads(done.stdout))


def one_off_sample(test: list[IndexEntry]) -> list[Path]:
    """The messages that every filter is started afresh for."""
    return [Path(mail.path) for mail in test[:: max(1, len(test) // ONE_OFF_RUNS)][:ONE_OFF_RUNS]]


def _measure(peer: Peer, train: list[IndexEntry], test: list[IndexEntry]) -> Run:
    peer.setup()
    before = peer.cpu()
    peer.train(train)
    train_cpu = peer.cpu() - before
    peer.start()
    peer.scan(Path(test[0].path))  # to warm up; scanning never learns
    before = peer.cpu()
    scans = [peer.scan(Path(mail.path)) for mail in test]
    run = Run(
        scores=[scan.score for scan in scans],
        flagged=[scan.spam for scan in scans],
        train_cpu_s=train_cpu,
        check_cpu_ms=1000 * (peer.cpu() - before) / len(test),
        memory_mb=peer.memory(),
    )
    if peer.one_shot:
        walls, cpus = [], []
        for path in one_off_sample(test):
            before, started = peer.cpu(), time.monotonic()
            peer.run(peer.one_shot, path.read_bytes(), ok=(0, 1, 2))
            walls.append(time.monotonic() - started)
            cpus.append(peer.cpu() - before)
        run.one_off_wall_s, run.one_off_cpu_s = statistics.median(walls), statistics.median(cpus)
    return run


def _run_isolated(name: str, train: Path, test: Path, scores_cf: Path | None) -> Run:
    if [interface for _, interface in socket.if_nameindex()] != ["lo"]:
        sys.exit("refusing to run: this network namespace has more than loopback")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))  # so the daemons are stopped
    with tempfile.TemporaryDirectory(prefix="peers-") as folder:
        peer = PEERS[name](Path(folder), scores_cf)
        try:
            return _measure(peer, read_index(train.absolute()), read_index(test.absolute()))
        finally:
            peer.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("--train", type=Path, required=True, help="index to learn from")
    parser.add_argument("--test", type=Path, required=True, help="index to score")
    parser.add_argument("--scores-cf", type=Path, help="SpamAssassin's 72_scores.cf")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    measure = _run_isolated if args.isolated else run_peer
    print(json.dumps(asdict(measure(args.peer, args.train, args.test, args.scores_cf))))


if __name__ == "__main__":
    main()
