"""What a fit returns."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Certificate:
    """How far the objective may be above its minimum, as a share of the objective."""

    kind: str
    gap: float
    tolerance: float

    @property
    def met(self) -> bool:
        return bool(self.gap <= self.tolerance)

    def __str__(self) -> str:
        verdict = "Converged" if self.met else "Did not converge"
        return (
            f"{verdict}: the {self.kind} is {self.gap:.2g} of the objective, "
            f"against a tolerance of {self.tolerance:.2g}."
        )


@dataclass(frozen=True, eq=False)
class Fit:
    """Fitted weights, and the evidence that they minimise the objective."""

    weights: np.ndarray
    intercept: float
    history: np.ndarray = field(repr=False)
    certificate: Certificate
    dual: np.ndarray | None = field(repr=False)

    @property
    def converged(self) -> bool:
        return self.certificate.met

    @property
    def objective(self) -> float:
        return float(self.history[-1])
