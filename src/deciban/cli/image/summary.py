"""The account of a training run, as text."""

from collections.abc import Iterator, Sequence

from deciban.image.training.results import Training
from deciban.scoring.metrics import Estimate

_MOST_CONFUSIONS, _MOST_MISLABELS = 8, 20


def summary(training: Training) -> str:
    return "\n\n".join("\n".join(section) for section in _sections(training))


def _sections(training: Training) -> Iterator[list[str]]:
    held_out, counts = training.held_out, training.photos_by_category
    yield list(_overview(training))
    # Names come last, so that wide characters cannot push the figures out of line.
    yield ["photos  precision  recall  category"] + [
        f"{counts[each.category]:>6}{_percent(each.precision):>11}{_percent(each.recall):>8}  "
        + each.category
        + ("" if each.held_out else " (too few different photos to hold any out)")
        for each in held_out.by_category()
    ]
    if confusions := held_out.confusions():
        lines = [f"{c.photos:>6}  {c.label} taken for {c.taken_for}" for c in confusions]
        yield ["Confusions:", *_first(lines, _MOST_CONFUSIONS)]
    if doubted := held_out.probable_mislabels():
        lines = [f"  {m.path}: {m.likelier} ({m.probability:.0%}), not {m.label}" for m in doubted]
        yield ["Probably mislabelled:", *_first(lines, _MOST_MISLABELS)]
    if training.comparison:
        yield [f"{'features':<11}{'classifier':<12}{'log loss':<10}held-out accuracy"] + [
            f"{each.features:<11}{each.classifier:<12}{each.log_loss:<10.3f}{_range(each.accuracy)}"
            for each in training.comparison
            if each.accuracy
        ]


def _overview(training: Training) -> Iterator[str]:
    chosen = "; ".join(f"{name}: {value}" for name, value in training.settings.items())
    yield (
        f"Trained on {training.photos:,} photos in {len(training.photos_by_category)} categories, "
        f"with {training.features} features and {training.classifier} ({chosen})."
    )
    if training.skipped or training.duplicates:
        yield (
            f"Files left out: {len(training.skipped):,} unreadable, "
            f"{len(training.duplicates):,} exact copies of others."
        )
    if accuracy := training.held_out.accuracy:
        yield f"Accuracy on {len(training.held_out.paths):,} held-out photos: {_range(accuracy)}."
        if training.groups < training.photos:
            yield (
                "Near-copies and views of one product were held out together, "
                f"in {training.groups:,} groups."
            )
    yield training.diagnosis


def _first(lines: Sequence[str], most: int) -> list[str]:
    rest = [f"  and {len(lines) - most} more, which --json lists"] if len(lines) > most else []
    return [*lines[:most], *rest]


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


def _range(accuracy: Estimate) -> str:
    return f"{accuracy.value:.1%} (95% interval {accuracy.low:.1%} to {accuracy.high:.1%})"
