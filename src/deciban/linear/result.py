"""What a fit returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from deciban.linear import inputs, matrix
from deciban.linear.errors import LinearError
from deciban.linear.losses import LOSSES


@dataclass(frozen=True)
class Certificate:
    """How far the objective may be above its minimum, as a share of the objective."""

    kind: str
    gap: float
    tolerance: float

    @property
    def met(self) -> bool:
        return bool(self.gap <= self.tolerance)

    def with_advice(self) -> str:
        return f"{self} Raise max_iter or tol, lower C, or bring the columns to a like scale."

    def __str__(self) -> str:
        if not np.isfinite(self.gap):
            return f"Not certified: the {self.kind} is unknown."
        verdict = "Converged" if self.met else "Did not converge"
        return (
            f"{verdict}: the {self.kind} is {self.gap:.2g} of the objective, "
            f"against a tolerance of {self.tolerance:.2g}."
        )


@dataclass(frozen=True, eq=False)
class Fit:
    """Fitted weights, and the evidence that they minimise the objective.

    For softmax, `weights` has a column and `intercept` an entry for each class.
    """

    weights: np.ndarray
    intercept: Any
    loss: str
    solver: str
    certificate: Certificate
    history: np.ndarray = field(repr=False)
    # One number a row. Under plain L2, `weights = prior + X.T @ dual`.
    dual: np.ndarray | None = field(default=None, repr=False)
    column_names: list[str] | None = field(default=None, repr=False)

    @property
    def converged(self) -> bool:
        return self.certificate.met

    @property
    def objective(self) -> float:
        return float(self.history[-1])

    def as_matrix(self, X: Any) -> matrix.Matrix:
        """New rows, checked to have the columns that were fitted."""
        checked = inputs.as_matrix(X, columns=len(self.weights))
        names = inputs.column_names(X)
        if names and self.column_names and names != self.column_names:
            given, fitted = next(
                (a, b) for a, b in zip(names, self.column_names, strict=True) if a != b
            )
            raise LinearError(
                f"X has the column {given!r} where the fit had {fitted!r}. "
                "Give the same columns in the same order."
            )
        return checked

    def scores(self, X: Any, offset: Any = None) -> np.ndarray:
        """offset + X @ weights + intercept"""
        X = self.as_matrix(X)
        scores = matrix.multiply(X, self.weights) + self.intercept
        return scores if offset is None else scores + inputs.numbers(offset, "offset", scores.shape)

    def probabilities(self, X: Any, offset: Any = None) -> np.ndarray:
        """One row for each row of `X`, and one column a class."""
        return LOSSES[self.loss].probabilities(self.scores(X, offset))
