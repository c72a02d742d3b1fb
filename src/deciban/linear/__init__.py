"""Linear models: any loss with any penalty, on dense or sparse data. See docs/linear.md."""

from deciban.linear.errors import ConvergenceWarning, LinearError
from deciban.linear.fitting import fit
from deciban.linear.result import Certificate, Fit

__all__ = ["Certificate", "ConvergenceWarning", "Fit", "LinearError", "fit"]
