"""The problems that benchmarks/linear.py times."""

import gzip
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import load_breast_cancer

FASHION = Path("/usr/share/datasets/fashion-mnist")


@dataclass
class Task:
    X: object
    y: np.ndarray
    loss: str
    penalty: str
    C: float


def with_ones(X):
    """LIBLINEAR can only penalise its intercept, so every solver gets it as a column."""
    return np.ascontiguousarray(np.column_stack([X, np.ones(len(X))]))


def generated(kind, rows=500_000, columns=49):
    random = np.random.default_rng(1)
    X = random.normal(size=(rows, columns))
    if kind == "correlated":
        X = 0.3 * X + random.normal(size=(rows, 3)) @ random.normal(size=(3, columns))
    if kind == "heavy":
        X = random.standard_t(2.5, size=X.shape)
    truth = random.normal(size=columns) * (random.random(columns) < 0.5)
    scores = X @ truth
    scores = 2.5 * scores / scores.std() + random.logistic(size=rows)
    y = scores > np.quantile(scores, 0.99 if kind == "rare" else 0.5)
    if kind == "correlated":
        X = (X + random.normal(size=columns)) * 10 ** random.uniform(-1, 2, columns)
    if kind == "rare":
        order = np.argsort(y, kind="stable")
        X, y = X[order], y[order]
    return with_ones(X), y


def taiwan(credit, scaled):
    table = pd.read_csv(credit / "taiwan.csv").drop(columns="ID")
    y = table.pop("default.payment.next.month").to_numpy() == 1
    X = table.to_numpy(float)
    return with_ones((X - X.mean(axis=0)) / X.std(axis=0) if scaled else X), y


def cancer():
    X, y = load_breast_cancer(return_X_y=True)
    return with_ones((X - X.mean(axis=0)) / X.std(axis=0)), y == 1


def mail(index, count):
    """Unit-length rows of the byte 4-grams in each message's first 3,500 bytes."""
    lines = [line.split("\t") for line in index.read_text().splitlines()[:count]]
    rows = []
    for _, path in lines:
        text = np.frombuffer((index.parent / path).read_bytes()[:3500], np.uint8).astype(np.uint32)
        grams = text[:-3] | text[1:-2] << 8 | text[2:-1] << 16 | text[3:] << 24
        rows.append(np.unique(grams * np.uint32(2654435761) >> 12).astype(np.int32))
    sizes = np.array([len(row) for row in rows])
    parts = np.repeat(sizes**-0.5, sizes), np.concatenate(rows), np.append(0, sizes.cumsum())
    X = sparse.csr_matrix(parts, shape=(len(rows), 1 << 20))
    return X, np.array([label == "spam" for label, _ in lines])


def fashion(count):
    def read(name, header):
        return np.frombuffer(
            gzip.decompress((FASHION / name).read_bytes()), np.uint8, offset=header
        )

    pixels = read("train-images-idx3-ubyte.gz", 16).reshape(-1, 784)[:count]
    return pixels.astype(np.float32) / 255, read("train-labels-idx1-ubyte.gz", 8)[:count].astype(
        int
    )


def tasks(mail_folder: Path, credit_folder: Path) -> dict[str, Callable[[], Task]]:
    def task(load, *model):
        return Task(*load(), *model)

    sources = {
        "gaussian": (partial(generated, "gaussian"), 1, 1),
        "rare-sorted": (partial(generated, "rare"), 1, 1),
        "correlated-unscaled": (partial(generated, "correlated"), 1, 1),
        "heavy-tailed": (partial(generated, "heavy"), 1, 1),
        "taiwan-scaled": (partial(taiwan, credit_folder, True), 1, 1),
        "taiwan-raw": (partial(taiwan, credit_folder, False), 1, 1),
        "cancer": (cancer, 1, 1),
        "trec06p": (partial(mail, mail_folder / "trec06p/all.tsv", 14_000), 100, 10),
        "sa": (partial(mail, mail_folder / "sa/train.tsv", 3023), 100, 10),
    }
    found = {}
    for name, (load, C, hinge_C) in sources.items():
        load = cache(load)
        found[f"{name} logistic l2"] = partial(task, load, "logistic", "l2", C)
        found[f"{name} logistic l1"] = partial(task, load, "logistic", "l1", C)
        found[f"{name} hinge l2"] = partial(task, load, "hinge", "l2", hinge_C)
    for count in 20_000, 60_000:
        load = partial(fashion, count)
        found[f"fashion-{count} softmax l2"] = partial(task, load, "softmax", "l2", 1)
    return found
