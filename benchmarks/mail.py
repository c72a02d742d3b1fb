"""Measure the spam filter against its targets, through the `deciban` command, beside its peers.

DATA holds the folders sa (train.tsv, test.tsv), trec06p (all.tsv), chinese (train.tsv, test.tsv)
and modern (mailbox.tsv). Every filter starts from nothing and runs on one core. Deciban's CPU
includes starting its process and its memory is peak RSS; the peers' daemons are measured once
they run, by proportional set size. The result is a Markdown table.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from deciban.errors import DecibanError
from deciban.mail.sources import IndexEntry, read_index
from deciban.scoring.metrics import Confusion, auc
from peer_filters import PEERS
from peers import Run, one_off_sample, run_peer

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")
SMALL_SET_CAUGHT_PCT = {"chinese": 90, "trec06p": 95, "modern": 75}


class Row(NamedTuple):
    work: str
    figures: dict[str, float | None]  # by filter
    target: float | None  # None if it depends on a peer that was not run
    at_least: bool = False
    basis: str = ""


class Finished(NamedTuple):
    output: str
    wall_s: float
    cpu_s: float
    peak_mb: float


class Split(NamedTuple):
    """Each filter's run on one test index."""

    labels: list[bool]
    runs: dict[str, Run]

    def each(self, figure: Callable[[Run], float | None]) -> dict[str, float | None]:
        return {name: figure(run) for name, run in self.runs.items()}

    def counts(self, run: Run) -> Confusion:
        return Confusion.at_threshold(self.labels, run.flagged, 1)

    def one_minus_auc_pct(self, run: Run) -> float | None:
        area = auc(self.labels, run.scores)
        return None if area is None else 100 * (1 - area)

    def caught_pct(self, run: Run) -> float:
        return 100 * self.counts(run).true_positives / self.labels.count(True)

    def flagged_pct(self, run: Run) -> float:
        return 100 * self.counts(run).false_positives / self.labels.count(False)


class Bench:
    def __init__(self, args: argparse.Namespace, scratch: Path) -> None:
        self.data: Path = args.data.absolute()
        self.command: str = args.command
        self.filters: list[str] = ([] if args.peers_only else ["deciban"]) + args.peers
        self.scores_cf: Path | None = args.scores_cf
        self.scratch = scratch
        self._splits: dict[str, Split] = {}

    def deciban(self, verb: str, state: str, *options: str, stdin: Path | None = None) -> Finished:
        command = [self.command, "mail", verb, "--local", f"--state={self.scratch / state}"]
        started = time.monotonic()
        with open(stdin or os.devnull, "rb") as source, tempfile.TemporaryFile() as output:
            child = subprocess.Popen(
                [*command, *options], stdin=source, stdout=output, env=os.environ | ONE_THREAD
            )
            _, status, usage = os.wait4(child.pid, 0)
            wall = time.monotonic() - started
            child.returncode = os.waitstatus_to_exitcode(status)
            if child.returncode != 0:
                sys.exit(f"deciban mail {verb} exited with {child.returncode}")
            output.seek(0)
            text = output.read().decode(errors="replace")
        return Finished(text, wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)

    def split(self, corpus: str) -> Split:
        """Train and test every filter on a corpus, once."""
        if corpus not in self._splits:
            train, test = self._indexes(corpus)
            runs = {}
            for name in self.filters:
                print(f"Measuring {name} on {corpus}", file=sys.stderr)
                if name == "deciban":
                    runs[name] = self._run_deciban(corpus, train, test)
                else:
                    runs[name] = run_peer(name, train, test, self.scores_cf)
            self._splits[corpus] = Split([mail.spam for mail in read_index(test)], runs)
        return self._splits[corpus]

    def _indexes(self, corpus: str) -> tuple[Path, Path]:
        folder = self.data / corpus
        if corpus in ("sa", "chinese"):
            return folder / "train.tsv", folder / "test.tsv"
        mails = read_index(folder / ("all.tsv" if corpus == "trec06p" else "mailbox.tsv"))
        cut = 1000 if corpus == "trec06p" else len(mails) // 2
        earlier, later = self.scratch / f"{corpus}-train.tsv", self.scratch / f"{corpus}-test.tsv"
        _write_index(earlier, mails[:cut])
        _write_index(later, mails[cut:])
        return earlier, later

    def _run_deciban(self, state: str, train: Path, test: Path) -> Run:
        trained = self.deciban("train", state, "--jobs=1", "--from-scratch", f"--index={train}")
        checked = self.deciban("check", state, "--jobs=1", "--json", f"--index={test}")
        verdicts = [json.loads(line) for line in checked.output.splitlines()]
        one_offs = [
            self.deciban("filter", state, stdin=path) for path in one_off_sample(read_index(test))
        ]
        # `filter` passes mail through when it fails, which would be timed as a quick success.
        if not all("X-Spam-Status: " in run.output for run in one_offs):
            sys.exit("deciban mail filter gave no verdict")
        return Run(
            scores=[verdict["score"] for verdict in verdicts],
            flagged=[verdict["spam"] for verdict in verdicts],
            train_cpu_s=trained.cpu_s,
            check_cpu_ms=1000 * checked.cpu_s / len(verdicts),
            memory_mb=checked.peak_mb,
            one_off_wall_s=statistics.median(run.wall_s for run in one_offs),
            one_off_cpu_s=statistics.median(run.cpu_s for run in one_offs),
        )


def _write_index(path: Path, mails: list[IndexEntry]) -> None:
    path.write_text("".join(f"{'spam' if mail.spam else 'ham'}\t{mail.path}\n" for mail in mails))


def sa_rows(bench: Bench) -> Iterator[Row]:
    sa = bench.split("sa")
    yield Row("sa: (1-AUC)%", sa.each(sa.one_minus_auc_pct), 0.55)
    yield Row("sa: ham flagged", sa.each(lambda run: sa.counts(run).false_positives), 7)
    yield Row("sa: spam missed", sa.each(lambda run: sa.counts(run).false_negatives), 71)


def online_rows(bench: Bench) -> Iterator[Row]:
    figures = {}
    if "deciban" in bench.filters:
        print("Measuring deciban on trec06p, online", file=sys.stderr)
        options = ["--jobs=1", "--online", "--from-scratch", "--json"]
        done = bench.deciban("eval", "online", *options, f"--index={bench.data}/trec06p/all.tsv")
        figures["deciban"] = json.loads(done.output)["one_minus_auc_pct"]
    yield Row("trec06p, online: (1-AUC)%", figures, 0.014, basis="OSBF-Lua publishes 0.0563")


def chinese_rows(bench: Bench) -> Iterator[Row]:
    chinese = bench.split("chinese")
    yield Row("chinese: (1-AUC)%", chinese.each(chinese.one_minus_auc_pct), 0.15)


def small_rows(bench: Bench) -> Iterator[Row]:
    for corpus, target in SMALL_SET_CAUGHT_PCT.items():
        split = bench.split(corpus)
        yield Row(f"{corpus}, small: % of spam caught", split.each(split.caught_pct), target, True)
        yield Row(f"{corpus}, small: % of ham flagged", split.each(split.flagged_pct), 1)


def cpu_rows(bench: Bench) -> Iterator[Row]:
    sa = bench.split("sa")
    yield _faster("CPU ms to check a message", sa.each(lambda run: run.check_cpu_ms), "rspamd", 4)
    yield _faster("CPU s to train", sa.each(lambda run: run.train_cpu_s), "rspamd", 4)


def one_off_rows(bench: Bench) -> Iterator[Row]:
    sa = bench.split("sa")
    work = "One message in a new process"
    yield _faster(f"{work}: s", sa.each(lambda run: run.one_off_wall_s), "spamassassin", 2)
    yield _faster(f"{work}: CPU s", sa.each(lambda run: run.one_off_cpu_s), "spamassassin", 2)


def memory_rows(bench: Bench) -> Iterator[Row]:
    yield Row("MB while checking", bench.split("sa").each(lambda run: run.memory_mb), 150)


def _faster(work: str, figures: dict[str, float | None], peer: str, times: int) -> Row:
    theirs = figures.get(peer)
    return Row(work, figures, None if theirs is None else theirs / times, basis=f"{peer} / {times}")


ROWS = {
    "sa": sa_rows,
    "online": online_rows,
    "chinese": chinese_rows,
    "small": small_rows,
    "cpu": cpu_rows,
    "one-off": one_off_rows,
    "memory": memory_rows,
}


def _cells(row: Row, filters: list[str]) -> list[str]:
    def shown(figure: float | None) -> str:
        return "-" if figure is None else f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}"

    target, met, ours = row.basis, "-", row.figures.get("deciban")
    if row.target is not None:
        target = f"{'≥' if row.at_least else '≤'} {shown(row.target)}"
        target += f" ({row.basis})" if row.basis else ""
        if ours is not None:
            met = "yes" if (ours >= row.target if row.at_least else ours <= row.target) else "no"
    return [row.work, *(shown(row.figures.get(name)) for name in filters), target, met]


def _print_cells(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument(
        "--peers", nargs="*", choices=PEERS, default=list(PEERS), help="no names: Deciban alone"
    )
    parser.add_argument("--peers-only", action="store_true", help="leave Deciban out")
    parser.add_argument("--scores-cf", type=Path, help="SpamAssassin's generated 72_scores.cf")
    parser.add_argument(
        "--command",
        default=shutil.which("deciban", path=Path(sys.executable).parent) or "deciban",
        help="the deciban program to measure",
    )
    args = parser.parse_args()
    if "spamassassin" in args.peers and not args.scores_cf:
        parser.error("SpamAssassin needs --scores-cf: Debian's package lacks its generated scores")
    with tempfile.TemporaryDirectory(prefix="mail-benchmark-") as scratch:
        bench = Bench(args, Path(scratch))
        heading = ["Work", *bench.filters, "Target", "Met"]
        _print_cells(heading)
        _print_cells(["---"] * len(heading))
        for name in args.rows:
            for row in ROWS[name](bench):
                _print_cells(_cells(row, bench.filters))


if __name__ == "__main__":
    try:
        main()
    except DecibanError as error:
        sys.exit(str(error))
