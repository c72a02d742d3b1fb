"""One training run: learn the messages, fit the points, and say how it went."""

import warnings
from collections.abc import Sequence

from deciban.cluster import Cluster
from deciban.errors import DecibanError
from deciban.linear import ConvergenceWarning
from deciban.mail.model import Lesson, Model

from . import diagnosis
from .diagnosis import Training
from .fitting import Settings, fit_points
from .replay import Example, HeldOut, Loader, labels_of, replay
from .spool import Spool

_MIN_HELD_OUT_OF_EACH = 10
_TRAINING_ERROR_SAMPLE = 400


def train(
    model: Model,
    examples: Sequence[Example],
    load: Loader,
    given: Spool,
    settings: Settings,
    cluster: Cluster | None = None,
) -> tuple[dict[Example, Lesson], Training]:
    """Teach `model`, which has learned nothing yet, and move its points."""
    spam = sum(example.spam for example in examples)
    if settings.from_scratch and spam in (0, len(examples)):
        raise DecibanError("Training from scratch needs both good mail and spam.")
    _, lessons, rows = replay(examples, load, model, cluster)
    corrections = sum(example.correction for example in examples)
    report = Training(
        len(examples) - spam, spam, corrections, given.repeats, given.conflicts, settings
    )
    # Corrections are mostly the filter's mistakes. They would bend the points and the threshold.
    rows = [row for row in rows if row.example.key in given]
    fresh = [row for row in rows if row.fresh]
    fresh_spam = int(labels_of(fresh).sum())
    if min(fresh_spam, len(fresh) - fresh_spam) < _MIN_HELD_OUT_OF_EACH:
        return lessons, report
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.points, found = fit_points(rows, model.points, model.tests, settings, cluster)
    report.converged, report.loss_history = found.converged, found.history.tolist()
    report.learning_curve = diagnosis.learning_curve(fresh, model.points)
    report.held_out = diagnosis.evaluate(fresh, model.points)
    sample = fresh[:: max(1, len(fresh) // _TRAINING_ERROR_SAMPLE)]
    relearned: list[HeldOut] = [
        row._replace(signals=model.signals(load(row.example))) for row in sample
    ]
    report.training_error = diagnosis.balanced_error(relearned, model.points)
    return lessons, report
