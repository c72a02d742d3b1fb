"""Choosing columns: fits under a weakening L1 penalty, compared by cross-validation."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from deciban.linear import matrix
from deciban.linear.errors import LinearError
from deciban.linear.folds import Study, rising, standard_error
from deciban.linear.result import Fit
from deciban.linear.statement import state_problem


@dataclass(frozen=True, eq=False)
class L1Path:
    """One entry for each `C`, from the strongest penalty to the weakest."""

    Cs: np.ndarray
    fits: list[Fit] = field(repr=False)
    held_out_loss: np.ndarray
    standard_error: np.ndarray
    # Pass it to `fit` with one of `Cs` to get that fit again.
    penalty_factor: np.ndarray = field(repr=False)

    @property
    def best(self) -> int:
        """The place of the lowest held-out loss."""
        return int(np.argmin(self.held_out_loss))

    @property
    def chosen(self) -> int:
        """The place of the strongest penalty within one standard error of the best."""
        good_enough = (self.held_out_loss + self.standard_error)[self.best]
        return int(np.argmax(self.held_out_loss <= good_enough))

    @property
    def fit(self) -> Fit:
        return self.fits[self.chosen]

    @property
    def selected(self) -> np.ndarray:
        """The columns that the chosen fit uses."""
        return np.unique(np.nonzero(self.fit.weights)[0])


def l1_path(
    X: Any, y: Any, *, Cs: Any = None, steps: int = 20, folds: Any = 5, **options: Any
) -> L1Path:
    """Takes the options of `fit`. `folds` is a number, or pairs of training and test rows.

    By default `Cs` starts where no column is used, and each column's penalty is scaled by its
    standard deviation, so that units do not decide what is selected (`penalty_factor=1` for none).
    """
    options = {"penalty": "l1"} | options
    if options["penalty"] not in ("l1", "elasticnet") or "C" in options:
        raise LinearError("l1_path takes penalty 'l1' or 'elasticnet', and Cs in place of C.")
    study = Study(X, y, folds, options)
    if options.get("penalty_factor") is None:
        study.options["penalty_factor"] = _spreads(study)
    n, d = study.X.shape
    if Cs is None:
        Cs = _first_useful_C(study) * np.geomspace(1, 1000 if n > d else 100, steps)
    Cs = rising(Cs)
    _, held_out = study.across(Cs, "Cross-validating")
    fits = [replace(found, dual=None) for found in study.part(study.everyone).fits(Cs)]
    factor = np.broadcast_to(study.options["penalty_factor"], d)
    return L1Path(Cs, fits, held_out.mean(axis=0), standard_error(held_out), factor)


def _spreads(study: Study) -> np.ndarray:
    X, shares = study.X, study.weights / study.weights.sum()
    means = matrix.combine_rows(X, shares)
    if matrix.is_dense(X):
        blocks = matrix.row_blocks(X)
        variances = sum(shares[rows] @ np.square(X[rows] - means) for rows in blocks)
    else:
        variances = matrix.combine_squares(X, shares) - means**2
    is_varied = variances > (1e-24 if matrix.is_dense(X) else 1e-12) * means**2
    return np.sqrt(np.where(is_varied, variances, 1.0))


def _first_useful_C(study: Study) -> float:
    solving = ("column_names", "solver", "max_iter")
    options = {name: value for name, value in study.options.items() if name not in solving}
    options = {"loss": "logistic", "fit_intercept": True, "tol": 1.0, **options}
    problem, _ = state_problem(
        study.X, study.y, C=1.0, sample_weight=study.weights, offset=study.offset, **options
    )
    l1, gradient = problem.penalty.l1, problem.evaluate(problem.cold_start()).gradient
    return 0.999 / ((np.abs(gradient[l1 > 0]) / l1[l1 > 0]).max(initial=0) or 1.0)
