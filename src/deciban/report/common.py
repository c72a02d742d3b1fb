"""The figures that every job's page has."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from deciban.scoring.metrics import Confusion, Estimate, wilson

from .blocks import Figure, Matrix, Table
from .charts import BLUE, GUIDE, ORANGE, Chart
from .text import estimated

# Finer at the ends, where a good model puts most of its cases.
_PROBABILITY_EDGES = (0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98)
_FEW_STEPS = 30


def bar_edges(grid: np.ndarray, cut: float, bars: int) -> tuple[np.ndarray, int]:
    """Edges from `grid` with one at `cut`, so that no bar holds both decisions; and its place."""
    place, stride = int(grid.searchsorted(cut)), max(1, round(len(grid) / bars))
    return np.unique([grid[0], *grid[place % stride :: stride], grid[-1]]), place


def loss_figure(history: ArrayLike, data: str, held_out: Sequence[float] = ()) -> Figure:
    """`held_out` losses begin before the first step."""
    losses = np.asarray(history, float)
    chart = Chart("Epoch" if held_out else "Iteration", "Loss")
    label = "Training" if held_out else ""
    chart.line(1 + np.arange(len(losses)), losses, BLUE, label, dots=len(losses) < _FEW_STEPS)
    if held_out:
        chart.line(range(len(held_out)), held_out, ORANGE, "Held out", dots=True)
    chart.as_whole_numbers(chart.x)
    return chart.figure(
        "Loss by iteration",
        "The loss is what training minimises: the cost of the mistakes plus a penalty on large "
        "weights. It should fall and then lie flat. If it still falls at the right edge, "
        "training stopped early.",
        data,
    )


def learning_figure(
    unit: str,
    training: Sequence[tuple[float, float]],
    held_out: Sequence[tuple[float, float]],
    diagnosis: str,
    data: str,
    *,
    is_share: bool,
) -> Figure:
    """Each curve is (examples learned from, the share of errors or else the log loss)."""
    chart = Chart(f"{unit.capitalize()} learned from", "Errors" if is_share else "Log loss")
    for curve, look, label in (training, BLUE, "Trained on"), (held_out, ORANGE, "Held out"):
        if curve:
            sizes, values = np.transpose(curve)
            if len(curve) > 1:
                chart.line(sizes, values, look, label, dots=True)
            else:
                chart.points(sizes, values, look, label)
    if is_share:
        chart.as_percent(chart.y)
        top = max(0.01, *(value for _, value in (*training, *held_out)))
        chart.axes.set_ylim(-0.03 * top, 1.1 * top)
    chart.axes.set_xlim(left=0)
    chart.as_whole_numbers(chart.x)
    gap = "A wide gap between the two means overfitting, and both lying high means underfitting. "
    return chart.figure(
        "Learning curve",
        f"Lower is better. {gap * bool(training)}While the held-out curve falls, more {unit} will "
        f"help. {diagnosis}",
        data,
    )


def calibration_groups(
    outcomes: np.ndarray, probabilities: np.ndarray
) -> list[tuple[float, Estimate]]:
    """For cases of like probability: its mean, and how often the outcome came about."""
    groups = np.searchsorted(_PROBABILITY_EDGES, probabilities)
    members = (groups == group for group in np.unique(groups))
    return [
        (float(probabilities[inside].mean()), share)
        for inside in members
        if (share := wilson(int(outcomes[inside].sum()), int(inside.sum())))
    ]


def calibration_figure(
    groups: Sequence[tuple[float, Estimate]], predicted: str, observed: str, data: str
) -> Figure:
    expected = [probability for probability, _ in groups]
    value, low, high = np.transpose([share for _, share in groups])
    top = min(1.0, 1.1 * max(*expected, *high))
    chart = Chart(predicted, observed)
    chart.line([0, top], [0, top], GUIDE, "Perfectly calibrated")
    chart.ranges(expected, low, high, BLUE)
    chart.points(expected, value, BLUE, "Observed, with 95% interval")
    chart.as_percent(chart.x, chart.y)
    return chart.figure(
        "Calibration",
        "Each dot is a group of cases with about the same probability. On the diagonal, the "
        "probability can be taken at its word. Above it, the probability was too low, and below "
        "it too high. A long upright line means few cases.",
        data,
    )


def confusion_matrix(
    counts: Confusion, classes: Sequence[str], decisions: Sequence[str], data: str
) -> Matrix:
    """`classes` and `decisions` name the negative first."""
    return Matrix(
        "Confusion matrix",
        "Rows are the truth and columns the decision. The bold diagonal is right, and the other "
        "two cells are the mistakes.",
        data,
        classes,
        decisions,
        [
            [counts.true_negatives, counts.false_positives],
            [counts.false_negatives, counts.true_positives],
        ],
    )


def measures_table(
    counts: Confusion, note: str, data: str, more: Sequence[Sequence[str]] = ()
) -> Table:
    """`note` says what precision and recall mean for this job."""
    measures = {
        "Accuracy": counts.accuracy,
        "Precision": counts.precision,
        "Recall": counts.recall,
        "F1": counts.f1,
    }
    return Table(
        "Accuracy, precision, recall and F1",
        ["Measure", "Value", "95% interval"],
        [*([name, *estimated(share, 2)] for name, share in measures.items()), *more],
        f"{note} F1 is high only when both are.",
        data,
        is_wide=False,
    )
