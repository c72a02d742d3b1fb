import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import TimeSeriesSplit

from deciban.linear import (
    LinearError,
    best_threshold,
    fit,
    l1_path,
    learning_curve,
    mean_squared_error,
    validation_curve,
    zero_one_loss,
)
from support.linear_cases import sample

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("loss", ["logistic", "squared", "hinge", "softmax"])
def test_the_path_finds_the_columns_that_matter_whatever_their_units(loss):
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 12))
    scores = 2 * X[:, 3] - 2 * X[:, 7] + random.normal(size=400)
    y = {"squared": scores, "softmax": np.digitize(scores, [-1, 1])}.get(loss, scores > 0)
    X *= 10.0 ** (np.arange(12) - 6)
    path = l1_path(X, y, loss=loss, steps=8, folds=3)
    assert not path.fits[0].weights.any()
    first_used = next(found.weights for found in path.fits if found.weights.any())
    assert set(np.nonzero(first_used)[0]) == {3, 7}
    assert {3, 7} <= set(path.selected) < set(range(12))
    options = {"C": path.Cs[path.chosen], "penalty_factor": path.penalty_factor}
    again = fit(X, y, loss=loss, penalty="l1", **options)
    assert again.objective == pytest.approx(path.fit.objective, rel=1e-4)


@pytest.mark.parametrize("curve", [learning_curve, validation_curve])
@pytest.mark.parametrize(
    ("rows", "columns", "C", "verdict"),
    [(100, 60, 100, "overfits"), (600, 4, 1e-4, "underfits"), (600, 4, 1, "fits well")],
)
def test_curves_say_what_is_wrong(curve, rows, columns, C, verdict):
    found = curve(*sample(rows=rows, columns=columns), C=C, folds=3)
    assert found.verdict == verdict
    assert verdict in str(found)


def test_folds_may_be_given_and_must_be_possible():
    X, y = sample()
    assert learning_curve(X, y, folds=TimeSeriesSplit(3).split(X)).values[-1] == 60
    with pytest.raises(LinearError, match="of every class"):
        l1_path(X, np.arange(120) < 2)


@given(st.lists(st.tuples(st.integers(-5, 5), st.booleans(), st.integers(1, 4)), min_size=1))
def test_the_best_threshold_beats_every_other(rows):
    feature, y, weights = np.array(rows).T
    found = best_threshold(feature, y, weights)
    rules = [(feature > cut) == above for cut in range(-6, 6) for above in (True, False)]
    assert found.loss == pytest.approx(min(zero_one_loss(y, rule, weights) for rule in rules))
    assert found.loss == pytest.approx(zero_one_loss(y, found.predict(feature), weights))


def test_metrics():
    assert mean_squared_error([1, 2], [1, 5], sample_weight=[2, 1]) == 3
    assert zero_one_loss(["a", "b", "c", "d"], ["a", "b", "c", "a"]) == 0.25
    with pytest.raises(LinearError, match="one length"):
        mean_squared_error([1, 2], [[1], [2]])


def test_the_tutorial_runs(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples/linear_tutorial.py"))
    printed = capsys.readouterr().out
    assert "4 of 16 wrong" in printed and "0 of 16 wrong" in printed
