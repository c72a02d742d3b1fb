"""Cross-validation, shared by the L1 path and the curves."""

from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from deciban.linear import inputs, matrix
from deciban.linear.errors import LinearError
from deciban.linear.fitting import fit
from deciban.linear.losses import loss_named
from deciban.linear.result import Fit
from deciban.progress import with_progress


class Study:
    """Data and the options of `fit`, ready to be fitted and scored on any of its rows."""

    def __init__(self, X: Any, y: Any, folds: Any, options: dict[str, Any]):
        self.options: dict[str, Any] = {"column_names": inputs.column_names(X)} | options
        self.loss = loss_named(options.get("loss", "logistic"))
        self.X, self.y = inputs.as_matrix(X), np.asarray(y)
        self.targets = inputs.targets(y, self.loss, self.X.shape[0])
        weighting = self.options.pop("sample_weight", None), self.options.pop("class_weight", None)
        self.weights = inputs.row_weights(self.targets, self.loss, *weighting)
        inputs.require_classes(self.targets, self.weights, self.loss)
        self.offset = self.options.pop("offset", None)
        if self.offset is not None:
            shape = self.y.shape + np.shape(self.offset)[1:]
            self.offset = inputs.numbers(self.offset, "offset", shape)
        self.everyone = np.flatnonzero(self.weights)
        self.folds = self._split(folds) if isinstance(folds, Integral) else list(folds)
        if len(self.folds) < 2:
            raise LinearError("Cross-validation needs at least two folds.")

    def groups(self, rows: np.ndarray) -> list[np.ndarray]:
        """The rows of each class, shuffled the same way every time."""
        rows = np.random.default_rng(0).permutation(rows)
        if self.loss.target == "number":
            return [rows]
        return [rows[self.targets[rows] == label] for label in np.unique(self.targets[rows])]

    def _split(self, count: Any) -> list[tuple[np.ndarray, np.ndarray]]:
        groups = self.groups(self.everyone)
        if min(map(len, groups)) < count:
            raise LinearError(f"{count} folds need at least {count} rows, of every class.")
        order = np.concatenate(groups)
        tests = [np.sort(order[k::count]) for k in range(count)]
        return [(np.setdiff1d(self.everyone, test), test) for test in tests]

    def part(self, rows: np.ndarray) -> "Part":
        return Part(self, np.asarray(rows))

    def across(self, Cs: Sequence[float] | np.ndarray, what: str) -> tuple[np.ndarray, np.ndarray]:
        """Training and held-out losses, one row a fold and one column for each rising C."""
        losses = []
        for train_rows, test_rows in with_progress(
            self.folds, what, unit="folds", total=len(self.folds)
        ):
            train, test = self.part(train_rows), self.part(test_rows)
            # Fewer rows get a larger C, so that the penalty weighs the same against the mean loss.
            boost = self.weights.sum() / train.weights.sum()
            fits = train.fits(np.multiply(Cs, boost))
            losses.append([(train.mean_loss(found), test.mean_loss(found)) for found in fits])
        return np.array(losses)[:, :, 0], np.array(losses)[:, :, 1]


class Part:
    def __init__(self, study: Study, rows: np.ndarray):
        self.study, self.rows, self.weights = study, rows, study.weights[rows]
        is_all = np.array_equal(rows, np.arange(len(study.y)))
        self.X = study.X if is_all else matrix.take_rows(study.X, rows)
        self.offset = None if study.offset is None else study.offset[rows]

    def fit(self, **changes: Any) -> Fit:
        y, options = self.study.y[self.rows], self.study.options | changes
        return fit(self.X, y, sample_weight=self.weights, offset=self.offset, **options)

    def fits(self, Cs: np.ndarray) -> Iterator[Fit]:
        found = None
        for C in Cs:
            yield (found := self.fit(C=C, start=found))

    def mean_loss(self, found: Fit) -> float:
        losses = self.study.loss.value(
            self.study.targets[self.rows], found.scores(self.X, self.offset)
        )
        return float(np.average(losses, weights=self.weights))

    def blind_loss(self) -> float:
        """The mean loss of the best model that sees no columns."""
        study, nothing = self.study, np.zeros((len(self.rows), 0))
        options = {"loss": study.options.get("loss", "logistic"), "offset": self.offset}
        found = fit(nothing, study.y[self.rows], sample_weight=self.weights, **options)
        return found.objective / self.weights.sum()


def standard_error(by_fold: np.ndarray) -> np.ndarray:
    return by_fold.std(axis=0, ddof=1) / np.sqrt(len(by_fold))


def rising(Cs: Any) -> np.ndarray:
    Cs = np.unique(inputs.numbers(Cs, "Cs", np.shape(Cs)))
    if not len(Cs) or Cs[0] <= 0:
        raise LinearError("Cs must be a list of positive numbers.")
    return Cs
