"""Learning and validation curves, and what they say about over- and underfitting."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from deciban.linear.errors import LinearError
from deciban.linear.folds import Study, rising, standard_error
from deciban.progress import with_progress

Verdict = Literal["overfits", "underfits", "fits well"]

# Differences in loss, as shares of the loss of a model that sees no columns.
LARGE, SLIGHT, NOTICEABLE = 0.1, 0.05, 0.01


@dataclass(frozen=True, eq=False)
class Curve:
    """Mean losses against the number of training rows, or against `C`."""

    along: Literal["rows", "C"]
    values: np.ndarray
    training_loss: np.ndarray
    held_out_loss: np.ndarray
    standard_error: np.ndarray
    verdict: Verdict
    diagnosis: str

    def __str__(self) -> str:
        rows = zip(self.values, self.training_loss, self.held_out_loss, strict=True)
        lines = [f"{value:>10g}{train:>12.4g}{test:>12.4g}" for value, train, test in rows]
        return "\n".join([f"{self.along:>10}    training    held out", *lines, self.diagnosis])


def learning_curve(
    X: Any, y: Any, *, shares: Any = (0.1, 0.25, 0.5, 0.75, 1.0), folds: Any = 5, **options: Any
) -> Curve:
    """Fit on growing shares of each fold's training rows. Takes the options of `fit`."""
    shares = np.unique(shares)
    if len(shares) < 2 or not 0 < shares[0] < shares[-1] <= 1:
        raise LinearError("shares must be two or more numbers above 0 and up to 1.")
    study = Study(X, y, folds, options)
    found = []
    for rows, test_rows in with_progress(study.folds, "Learning curve", unit="folds"):
        groups, test = study.groups(np.asarray(rows)), study.part(test_rows)
        for share in shares:
            chosen = [group[: int(np.ceil(share * len(group)))] for group in groups]
            train = study.part(np.sort(np.concatenate(chosen)))
            model = train.fit()
            found.append((len(train.rows), train.mean_loss(model), test.mean_loss(model)))
    sizes, training, held_out = np.reshape(found, (-1, len(shares), 3)).transpose(2, 0, 1)
    blind = study.part(study.everyone).blind_loss()
    train, test = training.mean(axis=0), held_out.mean(axis=0)
    verdict, words = _judge(train[-1], test[-1], blind)
    if test[len(shares) // 2 - (len(shares) == 2)] - test[-1] > NOTICEABLE * blind:
        words += " The held-out loss is still falling, so more rows should help."
    else:
        words += " The held-out loss has levelled off, so a few more rows will change little."
    errors = standard_error(held_out)
    return Curve("rows", sizes.mean(axis=0).round(), train, test, errors, verdict, words)


def validation_curve(
    X: Any, y: Any, *, C: float = 1.0, Cs: Any = None, folds: Any = 5, **options: Any
) -> Curve:
    """Judge `C` against other `Cs`: by default from a thousandth of it to a thousand times it."""
    study = Study(X, y, folds, options)
    Cs = rising(np.append(C * 10.0 ** np.arange(-3, 3.5, 0.5) if Cs is None else Cs, C))
    training, held_out = study.across(Cs, "Validation curve")
    train, test = training.mean(axis=0), held_out.mean(axis=0)
    here, best = int(np.searchsorted(Cs, C)), int(np.argmin(test))
    blind = study.part(study.everyone).blind_loss()
    worse_by = held_out[:, here] - held_out[:, best]
    if worse_by.mean() > max(standard_error(worse_by), NOTICEABLE * blind):
        verdict: Verdict = "overfits" if here > best else "underfits"
        fault = "weak" if here > best else "strong"
        words = (
            f"At C={C:g} the model {verdict}: the penalty is too {fault}. "
            f"C={Cs[best]:.3g} lowers the held-out loss from {test[here]:.3g} to {test[best]:.3g}."
        )
    elif test[best] > (1 - SLIGHT) * blind:
        verdict = "underfits"
        words = "The model underfits at every C: it barely beats guessing. Add columns."
    else:
        verdict, words = (
            "fits well",
            f"The model fits well: no C tried is clearly better than {C:g}.",
        )
    return Curve("C", Cs, train, test, standard_error(held_out), verdict, words)


def _judge(train: float, test: float, blind: float) -> tuple[Verdict, str]:
    if test - train > LARGE * blind:
        return "overfits", (
            f"The model overfits: its loss is {train:.3g} on rows it learned from and {test:.3g} "
            "on others. Lower C, or use fewer columns."
        )
    if train > (1 - SLIGHT) * blind:
        return "underfits", (
            f"The model underfits: even on rows it learned from, its loss of {train:.3g} is close "
            f"to the {blind:.3g} of ignoring the columns. Raise C, or add better columns."
        )
    return "fits well", (
        f"The model fits well: its loss is {train:.3g} on rows it learned from and {test:.3g} on "
        f"others, against {blind:.3g} for ignoring the columns."
    )
