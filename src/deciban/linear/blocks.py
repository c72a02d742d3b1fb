"""Fitting rows that are held in blocks elsewhere, such as on the workers of a cluster.

Parameters travel as one flat vector: the weights, then the intercept if there is one. For softmax,
each of those is one number a class.
"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from deciban.linear import matrix, preconditioners
from deciban.linear.errors import ConvergenceWarning, LinearError
from deciban.linear.losses import loss_named
from deciban.linear.problem import Point, Problem
from deciban.linear.result import Certificate, Fit
from deciban.linear.solvers import lbfgs
from deciban.linear.statement import Coordinates, check_limits, state_penalty, state_problem


def _evaluated(X: Any, y: Any, parameters: np.ndarray, **options: Any) -> tuple[Problem, Point]:
    options = {"loss": "logistic", "fit_intercept": True, **options}
    classes = len(parameters) // (X.shape[1] + options["fit_intercept"])
    problem, _ = state_problem(X, y, C=1.0, tol=1e-10, batch_classes=classes, **options)
    if problem.size != len(parameters):
        raise LinearError(f"This block needs {problem.size} parameters, not {len(parameters)}.")
    with np.errstate(all="ignore"):
        return problem, problem.evaluate(parameters)


def block_loss(X: Any, y: Any, parameters: np.ndarray, **options: Any) -> tuple[float, np.ndarray]:
    """One block's summed loss and its gradient. Add them up over the blocks.

    The options are `loss`, `fit_intercept`, `sample_weight` and `offset`, as in `fit`.
    """
    if X.shape[0] == 0:
        return 0.0, np.zeros(len(parameters))
    _, point = _evaluated(X, y, parameters, **options)
    return float(point.loss), point.gradient


def block_hessian(
    X: Any, y: Any, parameters: np.ndarray, *, diagonal: bool = False, **options: Any
) -> np.ndarray | float:
    """One block's Hessian within each class, or just the diagonal. Add them up over the blocks."""
    if X.shape[0] == 0:
        return 0.0
    problem, point = _evaluated(X, y, parameters, **options)
    times = preconditioners.row_curvatures(problem, point.curvature)
    if diagonal:
        return problem.combine_squares(times)
    columns = times.reshape(len(times), -1).T
    return np.array([matrix.gram(problem.X, column, problem.has_intercept) for column in columns])


def fit_objective(
    objective: Callable[[np.ndarray], tuple[float, np.ndarray]],
    columns: int,
    *,
    hessian: Callable[[np.ndarray], np.ndarray] | None = None,
    loss: str = "logistic",
    classes: int | None = None,
    C: float = 1.0,
    fit_intercept: bool = True,
    start: Fit | None = None,
    tol: float = 1e-4,
    max_iter: int = 1000,
    **penalty_options: Any,
) -> Fit:
    """Minimise `C * objective(parameters) + penalty` by L-BFGS, without seeing the data.

    `objective` returns the sum of `block_loss` over the blocks. `hessian` returns the sum of
    `block_hessian`; it is called a few times only, and without it columns must be on a like scale.
    The penalty's options are those of `fit`.
    """
    check_limits(C, tol, max_iter)
    function = loss_named(loss)
    if function.has_kink:
        raise LinearError(f"The {loss} loss has a kink, so it needs all rows at once. Use fit.")
    if (function.target == "classes") != bool(classes):
        raise LinearError("Give the number of classes for softmax, and for no other loss.")
    shape = (columns, classes) if classes else (columns,)
    penalty, prior = state_penalty(shape, fit_intercept, **penalty_options)
    coordinates = Coordinates(shape, fit_intercept, prior)
    origin = np.zeros(len(penalty.l2))
    if prior is not None:
        origin[: prior.size] = prior.ravel()

    def scaled(x: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = objective(origin + x)
        return C * value, C * gradient

    def precondition(x: np.ndarray) -> preconditioners.Preconditioner:
        curvature = np.ones(len(x)) if hessian is None else C * hessian(origin + x)
        if curvature.ndim == 1:
            return preconditioners.from_diagonal(curvature, penalty, classes or 1)
        return preconditioners.from_blocks(list(curvature), penalty)

    x = penalty.clip(np.zeros(len(origin)))
    if start is not None:
        x = coordinates.to_solver(start.weights, start.intercept, penalty)
    with np.errstate(all="ignore"):
        found = lbfgs.minimise(scaled, precondition, penalty, x, tol, max_iter, 1e-14 * C)
    certificate = Certificate(found.certificate, float(found.gap), tol)
    if not certificate.met:
        warnings.warn(certificate.with_advice(), ConvergenceWarning, stacklevel=2)
    return Fit(*coordinates.to_user(found.x), loss, "lbfgs", certificate, np.array(found.history))
