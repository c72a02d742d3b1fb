"""Checking and training on two Dask workers, beside one local process.

CPU time counts the command, the scheduler and the workers, but not the cluster's own start.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from deciban.mail import Filter
from deciban.mail.sources import read_index

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.command import DECIBAN
from support.dask_cluster import running_cluster

TRAINED = 3000


def timed(title, count, arguments, dask=None):
    """Run a command, print its costs, and return its output."""
    others = [psutil.Process(p.pid) for p in (dask.scheduler, *dask.workers)] if dask else []
    before = [sum(process.cpu_times()[:2]) for process in others]
    place = ["--cluster", dask.address] if dask else ["--jobs", "1"]
    began = time.monotonic()
    command = subprocess.Popen(
        [*DECIBAN, "mail", *map(str, arguments), "--json", *place], stdout=subprocess.PIPE
    )
    output = command.stdout.read()
    _, status, usage = os.wait4(command.pid, 0)
    assert status == 0
    wall = time.monotonic() - began
    seconds = [usage.ru_utime + usage.ru_stime]
    seconds += [sum(p.cpu_times()[:2]) - start for p, start in zip(others, before, strict=True)]
    peaks = [usage.ru_maxrss >> 10, *map(peak_megabytes, others)]
    print(
        f"{title}: {1000 * sum(seconds) / count:.3f} ms CPU a message, {wall:.1f} s wall; "
        f"command, scheduler, workers: {[round(s, 1) for s in seconds]} CPU s, {peaks} MB",
        flush=True,
    )
    return output


def peak_megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) >> 10


def write_copies(entries, times, folder):
    """Sources for each label. A first header makes each copy a message of its own."""
    options = []
    for label in "ham", "spam":
        options += [f"--{label}", folder / f"{label}.mbox"]
        with options[-1].open("wb") as mbox:
            for copy in range(times):
                for number, entry in enumerate(entries):
                    if entry.spam == (label == "spam"):
                        raw = Path(entry.path).read_bytes().replace(b"\nFrom ", b"\n>From ")
                        raw = raw.partition(b"\n")[2] if raw.startswith(b"From ") else raw
                        mbox.write(b"From a@example.org Mon Jan  2 00:00:00 2006\n")
                        mbox.write(b"Message-ID: <%d.%d@example.org>\n%b\n\n" % (copy, number, raw))
    return options


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds trec06p/all.tsv")
    parser.add_argument("work", choices=["compare", "growth"])
    parser.add_argument("--times", type=int, nargs="+", default=[1, 10], help="copies, for growth")
    options = parser.parse_args()
    index = options.data / "trec06p" / "all.tsv"
    entries = list(read_index(str(index)))
    count = len(entries)
    with tempfile.TemporaryDirectory() as name, running_cluster() as dask:
        folder = Path(name)
        if options.work == "growth":
            for times in options.times:
                train = ["train", *write_copies(entries, times, folder)]
                train += ["--state", folder / str(times)]
                report = json.loads(timed(f"{times}x", times * count, train, dask))
                print(f"  learned {report['ham'] + report['spam']:,} messages")
        else:
            train = ["train", *write_copies(entries[:TRAINED], 1, folder), "--state"]
            local = json.loads(timed("train, local", TRAINED, [*train, folder / "local"]))
            spread = json.loads(timed("train, cluster", TRAINED, [*train, folder / "dask"], dask))
            print(f"objectives: {local['loss_history'][-1]} and {spread['loss_history'][-1]}")
            one, other = (Filter(folder / name) for name in ("local", "dask"))
            later = (Path(entry.path).read_bytes() for entry in entries[TRAINED : TRAINED + 300])
            gap = max(abs(one.check(raw).score - other.check(raw).score) for raw in later)
            print(f"scores differ by at most {gap:.2g}", flush=True)
            check = ["check", "--index", index, "--state", folder / "local"]
            # At the same time, since other load changes what a CPU second is worth.
            with ThreadPoolExecutor() as pool:
                here = pool.submit(timed, "check, local", count, check)
                assert timed("check, cluster", count, check, dask) == here.result()


if __name__ == "__main__":
    main()
