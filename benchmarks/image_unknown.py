"""How often `predict` marks photos of categories that were left out of training.

DATA holds clothing/ and grocery/, each with train/.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from deciban.image.features.cache import default_cache_folder
from deciban.image.features.catalogue import DEFAULT, sources_of
from deciban.image.folders import read_labelled
from deciban.image.model import Model
from deciban.image.prediction import SURE_FROM
from deciban.image.training.dataset import Dataset, build_dataset
from deciban.image.training.splits import FOLDS
from deciban.image.training.trainer import fit_model


def marks(model: Model, rows: np.ndarray) -> list[tuple[bool, bool]]:
    """Whether each photo is unknown, and whether it is unsure."""
    judged = [model.judge(row) for row in rows]
    return [(not known, not known or shares.max() < SURE_FROM) for shares, known in judged]


def measure(data: Dataset, strangers: np.ndarray) -> dict[str, list[tuple[bool, bool]]]:
    """Each round leaves out a fifth of the categories, and one fold of the others."""
    found: dict[str, list[tuple[bool, bool]]] = {"known": [], "left out": [], "other set": []}
    for fold in range(FOLDS):
        left_out, held = data.labels % FOLDS == fold, data.folds == fold
        part = data.only(np.flatnonzero(~left_out & ~held))
        kept, labels = np.unique(part.labels, return_inverse=True)
        part = replace(part, labels=labels, categories=[data.categories[n] for n in kept])
        model, _ = fit_model(part, "softmax", compare=False, finetune=False, weights=None, jobs=1)
        found["known"] += marks(model, data.rows[held & ~left_out])
        found["left out"] += marks(model, data.rows[left_out])
        found["other set"] += marks(model, strangers[fold::FOLDS])
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--features", default=DEFAULT)
    parser.add_argument("--cache", type=Path, default=default_cache_folder())
    options = parser.parse_args()
    threadpool_limits(1)
    names, sources = ["clothing", "grocery"], sources_of(options.features)
    sets = [
        build_dataset(photos, sources, weights=None, cache=options.cache, jobs=1, warn=print)
        for photos in (read_labelled(options.data / name / "train") for name in names)
    ]
    for name, data, other in zip(names, sets, reversed(sets), strict=True):
        for kind, found in measure(data, other.rows).items():
            unknown, unsure = np.mean(found, axis=0)
            print(f"{name}, {len(found)} {kind}: unknown {unknown:.1%}, unsure {unsure:.1%}")


if __name__ == "__main__":
    main()
