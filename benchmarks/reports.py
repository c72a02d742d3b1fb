"""The time that `--report` adds, and the page's size, for 100,000 messages and a million rows.

Usage: python benchmarks/reports.py DATA [mail] [credit] [explore]

DATA holds `sa/train.tsv` and `sa/test.tsv`. The table is generated.
"""

import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np

MESSAGES, ROWS, COLUMNS = 100_000, 1_000_000, 20


def measure(name, build, spent=0.0):
    from deciban.report.page import render

    start = time.process_time()
    size = len(render(build()).encode())
    print(f"{name:<28}{time.process_time() - start + spent:6.2f} CPU s{size / 1e6:7.2f} MB")


def mail(data):
    from deciban.mail import Filter
    from deciban.mail.sources import Mail, read_index, read_message
    from deciban.report.mail import Gatherer, evaluation_page

    def read(part):
        entries = read_index(data / "sa" / f"{part}.tsv")
        return [(Mail(entry.source, read_message(entry.path)), entry.spam) for entry in entries]

    with tempfile.TemporaryDirectory() as state:
        spam_filter, test, seen = Filter(state, from_scratch=True), read("test"), []
        spam_filter.train(read("train"))
        once = spam_filter.evaluate(test, watch=lambda *found: seen.append(found))
        # Scoring is not what is timed, so each message is scored once and then repeated.
        labels, scores, probabilities = (
            np.resize(values, MESSAGES) for values in (once.labels, once.scores, once.probabilities)
        )
        scores += np.random.default_rng(0).normal(0, 0.01, MESSAGES)
        result = type(once)(labels, scores, once.threshold, probabilities)
        for show_mail in False, True:
            gatherer, start = Gatherer(show_mail=show_mail), time.process_time()
            for _, found in zip(gatherer.passing(islice(cycle(test), MESSAGES)), cycle(seen)):
                gatherer.watch(*found)
            measure(
                "mail eval" + " --show-mail" * show_mail,
                lambda gatherer=gatherer: evaluation_page(spam_filter, result, gatherer),
                time.process_time() - start,
            )


def table():
    import polars as pl

    chance = np.random.default_rng(0)
    values = chance.normal(size=(COLUMNS, ROWS))
    risk = np.linspace(0.1, 0.5, COLUMNS) @ values - 2.5 + chance.logistic(size=ROWS)
    columns = {f"x{n}": np.exp(column + 5).round(2) for n, column in enumerate(values)}
    return pl.DataFrame(columns | {"bad": (risk > 0).astype(int)})


def credit(_):
    from deciban.credit import Scorecard
    from deciban.report.credit import development_page, validation_page

    rows = table()
    scorecard = Scorecard.fit(rows, "bad")
    assert scorecard.development.held_out  # which `fit` prints, with or without a report
    measure("credit fit", lambda: development_page(scorecard))
    result = scorecard.validate(rows)
    measure("credit validate", lambda: validation_page(scorecard, result))


def explore(_):
    from deciban.credit import open_table
    from deciban.report.explorer import explorer_page
    from deciban.report.explorer.table import read_table

    rows = table()
    measure("explore", lambda: explorer_page(read_table(open_table(rows), "bad")))


if __name__ == "__main__":
    started = time.process_time()
    import deciban.report.charts
    import deciban.report.page  # noqa: F401

    print(f"{'importing the libraries':<28}{time.process_time() - started:6.2f} CPU s")
    for job in mail, credit, explore:
        if job.__name__ in sys.argv[2:] or len(sys.argv) == 2:
            job(Path(sys.argv[1]))
