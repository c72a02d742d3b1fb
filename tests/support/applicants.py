"""The example's made-up applicants, as rows and as files."""

import csv
import random
import runpy
from functools import cache
from pathlib import Path

import polars as pl

from deciban.credit import Scorecard

GENERATOR = Path(__file__).parents[2] / "examples/credit/make_applicants.py"
_applicant = runpy.run_path(str(GENERATOR))["applicant"]


def rows(count=1500, seed=0):
    chance = random.Random(seed)
    return [_applicant(number, chance) for number in range(count)]


@cache
def frame(count=1500, seed=0):
    with_gaps = [{k: None if v == "" else v for k, v in row.items()} for row in rows(count, seed)]
    return pl.DataFrame(with_gaps, infer_schema_length=None)


def fit(data, **options):
    return Scorecard.fit(data, "status", "default", **{"special": [-9]} | options)


@cache
def scorecard():
    return fit(frame())


def write_csv(path, table, above="", encoding="utf-8", **dialect):
    with open(path, "w", newline="", encoding=encoding) as file:
        file.write(above)
        writer = csv.DictWriter(file, list(table[0]), **dialect)
        writer.writeheader()
        writer.writerows(table)
    return path


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def column(card, name):
    return next(c for c in card.card.characteristics if c.column == name)
