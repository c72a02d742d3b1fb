"""The one entry point: check the inputs, pick a solver, report."""

import warnings
from typing import Any

import numpy as np

from deciban.linear.errors import ConvergenceWarning, LinearError
from deciban.linear.losses import LOSSES
from deciban.linear.problem import Problem
from deciban.linear.result import Fit


def fit(
    X: Any,
    y: Any,
    *,
    loss: str = "logistic",
    penalty: str = "l2",
    C: float = 1.0,
    fit_intercept: bool = True,
    sample_weight: Any = None,
    prior: Any = None,
    signs: Any = None,
    offset: Any = None,
    penalty_factor: Any = None,
    start: Fit | None = None,
    tol: float = 1e-4,
    max_iter: int = 1000,
) -> Fit:
    """Minimise `C * sum(weight * loss(y, offset + X w + b)) + sum(factor * penalty(w - prior))`."""
    if loss not in LOSSES or penalty not in ("l1", "l2"):
        raise LinearError(f"Unknown loss {loss!r} or penalty {penalty!r}.")
    sparse = hasattr(X, "tocsr")
    X = X.tocsr() if sparse else np.asarray(X)
    n, d = X.shape

    def floats(values: Any, default: float) -> Any:
        return default if values is None else np.asarray(values, dtype=np.float64)

    y, factor = floats(y, 0), floats(penalty_factor, 1.0)
    problem = Problem(
        X,
        2 * y - 1 if LOSSES[loss].binary else y,
        C * np.broadcast_to(floats(sample_weight, 1.0), n),
        np.broadcast_to(floats(offset, 0.0), n),
        LOSSES[loss],
        factor * (penalty == "l1"),
        factor * (penalty == "l2"),
        floats(prior, 0.0),
        floats(signs, 0.0),
        fit_intercept,
    )
    plain = penalty == "l2" and signs is None and penalty_factor is None
    if sparse and plain and not fit_intercept and d > 500:
        from deciban.linear.solvers.dual_coordinate import solve
    else:
        from deciban.linear.solvers.newton import solve
    found = solve(problem, start, tol, max_iter)
    if not found.certificate.met:
        warnings.warn(str(found.certificate), ConvergenceWarning, stacklevel=2)
    return Fit(
        found.weights, found.intercept, np.array(found.history), found.certificate, found.dual
    )
