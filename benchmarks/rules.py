"""Measure the rule engine with SpamAssassin's stock rules, beside its peers.

agreement INDEX   scored rules that fire, against SpamAssassin on the same mail
speed INDEX       CPU a message and memory, beside SpamAssassin and rspamd
accuracy DATA     train on sa/train.tsv, then score sa/test.tsv
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from deciban.mail import Filter
from deciban.mail.rules.ruleset import RuleSet
from deciban.mail.sources import read_index, read_message
from peers import run_peer

STOCK = "/usr/share/spamassassin"
# Prints the scored rules that fire on each file named on standard input.
RECORDER = r"""
use Mail::SpamAssassin;
my $sa = Mail::SpamAssassin->new({rules_filename => $ARGV[0], site_rules_filename => $ARGV[1],
    local_tests_only => 1, dont_copy_prefs => 1, userprefs_filename => '/dev/null',
    post_config_text => "use_bayes 0\ndns_available no\n"});
while (my $path = <STDIN>) {
    chomp $path;
    open my $file, '<:raw', $path or die "$path: $!";
    my $message = $sa->parse(do { local $/; scalar <$file> });
    my $status = $sa->check($message);
    print $status->get_names_of_tests_hit, "\n";
    $status->finish;
    $message->finish;
}
"""


def agreement(index: Path, scores_cf: Path, folder: Path) -> None:
    paths = [str(entry.path) for entry in read_index(index)]
    for file in *Path("/etc/spamassassin").glob("*.pre"), scores_cf:
        shutil.copy(file, folder)
    user = [] if os.geteuid() == 0 else ["--map-current-user"]
    command = ["unshare", "--net", *user, "perl", "-e", RECORDER, STOCK, str(folder)]
    recorded = subprocess.check_output(command, input="\n".join(paths), text=True).splitlines()
    rules = RuleSet([STOCK, str(scores_cf)])
    rules.compile()
    both, differing = 0, Counter[str]()
    for path, line in zip(paths, recorded, strict=True):
        theirs = set(line.split(",")) - {""}
        ours = rules.scored.keys() & rules.fired(read_message(path))
        both += len(ours & theirs)
        differing.update(ours ^ theirs)
    either = both + differing.total()
    print(f"{both} hits in both, {either} in either: {both / either:.1%}")
    print("Most often different:", differing.most_common(10))


def deciban(*arguments: object, scores_cf: Path, folder: Path) -> tuple[str, float]:
    """The output, and the CPU seconds."""
    command = [sys.executable, "-m", "deciban", "mail", *arguments, "--jobs=1", f"--state={folder}"]
    command += [f"--rules={STOCK}", f"--rules={scores_cf}"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.check_output(list(map(str, command)), text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return output, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def one_at_a_time(messages: list[bytes], scores_cf: Path, folder: Path) -> float:
    """CPU milliseconds a message, as a server's worker scores them."""
    spam_filter = Filter(folder, rules=[STOCK, scores_cf])
    spam_filter.check(messages[0])
    started = time.process_time()
    for raw in messages[1:]:
        spam_filter.check(raw)
    return 1000 * (time.process_time() - started) / (len(messages) - 1)


def speed(index: Path, scores_cf: Path, folder: Path, peers: list[str]) -> None:
    """The rules must have been compiled. Start-up is left out, as it is for the peers' daemons."""
    entries = read_index(index)
    _, start_up = deciban("check", "--json", entries[0].path, scores_cf=scores_cf, folder=folder)
    _, total = deciban("check", "--json", f"--index={index}", scores_cf=scores_cf, folder=folder)
    memory = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    ours = 1000 * (total - start_up) / (len(entries) - 1)
    print(f"Deciban, in batches: {ours:.2f} ms, {memory:.0f} MB, start-up {start_up:.2f} s")
    singly = one_at_a_time([read_message(entry.path) for entry in entries], scores_cf, folder)
    print(f"Deciban, one at a time: {singly:.2f} ms", flush=True)
    few = folder / "few.tsv"
    few.write_text(f"ham\t{Path(entries[0].path).resolve()}\n")
    for name in peers:
        run = run_peer(name, few, index, scores_cf)
        ratios = f"{run.check_cpu_ms / ours:.1f}x; one at a time {run.check_cpu_ms / singly:.1f}x"
        print(f"{name}: {run.check_cpu_ms:.2f} ms ({ratios}), {run.memory_mb:.0f} MB")


def accuracy(data: Path, scores_cf: Path, folder: Path) -> None:
    train, test = (f"--index={data / 'sa' / name}" for name in ("train.tsv", "test.tsv"))
    deciban("train", train, "--from-scratch", scores_cf=scores_cf, folder=folder)
    found = json.loads(deciban("eval", test, "--json", scores_cf=scores_cf, folder=folder)[0])
    print({key: found[key] for key in ("one_minus_auc_pct", "false_positives", "false_negatives")})


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("work", choices=["agreement", "speed", "accuracy"])
    parser.add_argument("path", type=Path)
    parser.add_argument("--scores-cf", type=Path, required=True, help="upstream's 72_scores.cf")
    parser.add_argument("--peers", nargs="*", default=["spamassassin", "rspamd"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        arguments = options.path, options.scores_cf, Path(folder)
        if options.work == "speed":
            speed(*arguments, options.peers)
        else:
            (agreement if options.work == "agreement" else accuracy)(*arguments)


if __name__ == "__main__":
    main()
