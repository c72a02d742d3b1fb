import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from deciban.linear import (
    CollinearityWarning,
    ConvergenceWarning,
    LinearError,
    SeparationWarning,
    fit,
    infer,
)
from support.linear_cases import sample, text

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"loss": "huber"}, "Unknown loss"),
        ({"penalty": "l0"}, "Unknown penalty"),
        ({"solver": "magic"}, "Unknown solver"),
        ({"solver": "lbfgs", "loss": "hinge"}, "cannot fit"),
        ({"C": 0}, "C must be"),
        ({"tol": np.nan}, "tol must be"),
        ({"max_iter": 0}, "max_iter"),
        ({"l1_ratio": 2}, "l1_ratio"),
        ({"signs": [2, 0, 0, 0]}, "signs must be"),
        ({"prior": [1, 2]}, "prior has shape"),
        ({"penalty_factor": [1, 1, 1, -1]}, "not be negative"),
        ({"penalty_matrix": -np.eye(4)}, "semidefinite"),
        ({"penalty_matrix": np.tri(4)}, "symmetric"),
        ({"sample_weight": np.zeros(120)}, "weight is zero"),
        ({"offset": np.full(120, np.inf)}, "offset holds NaN"),
        ({"class_weight": {"spam": 2}}, "class_weight names"),
        ({"column_names": ["a"]}, "column_names"),
        ({"y": np.ones(120)}, "only one class"),
        ({"y": np.arange(120) % 3}, "softmax"),
        ({"y": np.arange(120) % 2 * 2, "loss": "softmax"}, "Class 1 has no rows"),
        ({"y": np.full(120, np.nan)}, "y holds NaN"),
        ({"y": [0, 1]}, "120 rows"),
        ({"X": np.ones(120)}, "single column"),
        ({"X": np.full((120, 1), "a")}, "only numbers"),
        ({"X": np.zeros((0, 2)), "y": []}, "nothing to fit"),
    ],
)
def test_bad_input_is_named(options, words):
    X, y = sample()
    with pytest.raises(LinearError, match=words):
        fit(**{"X": X, "y": y} | options)


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e200])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_bad_entry_is_located(bad, form):
    X, y = sample()
    X[17, 2] = bad
    with pytest.raises(LinearError, match="row 17, column 2"):
        fit(form(X), y)


@pytest.mark.parametrize(
    "loss", ["logistic", "probit", "cloglog", "exponential", "hinge", "softmax"]
)
def test_complete_separation(loss):
    X, _ = sample()
    with pytest.warns(SeparationWarning, match="separable"):
        assert not fit(X, X[:, 0] > 0, loss=loss, penalty=None).converged
    assert fit(X, X[:, 0] > 0, loss=loss).converged


@pytest.mark.parametrize("loss", ["logistic", "probit", "cloglog", "softmax"])
def test_a_category_with_one_outcome_is_named(loss):
    X, y = sample(loss, rows=3000)
    table = pd.DataFrame(X, columns=list("abcd")).assign(widow=(y == 1) & (np.arange(3000) < 12))
    with pytest.warns(SeparationWarning, match="by column 'widow'"):
        fit(table, y, loss=loss, penalty=None)
    with pytest.raises(LinearError, match="separable"):
        infer(table, y, loss=loss)
    assert fit(table, y, loss=loss, penalty_factor=[0, 0, 0, 0, 1]).converged


@pytest.mark.parametrize("loss", ["logistic", "squared", "absolute"])
def test_collinear_columns_are_named_and_predictions_stay_right(loss):
    X, y = sample(loss)
    repeated = np.column_stack([X, 2 * X[:, 1] + 5])
    with pytest.warns(CollinearityWarning, match="columns 1, 4 and the intercept"):
        found = fit(repeated, y, loss=loss, penalty=None)
    assert found.objective == pytest.approx(fit(X, y, loss=loss, penalty=None).objective, rel=1e-4)


@pytest.mark.parametrize(
    "options",
    [{}, {"loss": "hinge"}, {"penalty": "l1"}, {"solver": "lbfgs"}, {"solver": "gradient"}],
)
@pytest.mark.parametrize("data", [sample, text])
def test_stopping_early_warns(options, data):
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        assert not fit(*data(), C=100, max_iter=1, tol=1e-8, **options).converged


def test_one_class_is_fine_without_an_intercept():
    X, y = text()
    assert fit(X, np.ones_like(y), fit_intercept=False).scores(X).min() > 0


@pytest.mark.parametrize("loss", ["squared", "absolute"])
@pytest.mark.parametrize("slope", [0, 2])
def test_an_exact_fit_converges(loss, slope):
    X, _ = sample()
    found = fit(X, slope * X[:, 0] + 3, loss=loss, penalty=None)
    np.testing.assert_allclose([*found.weights, found.intercept], [slope, 0, 0, 0, 3], atol=1e-8)


def test_a_frame_in_another_column_order_is_refused():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(60, 2)), columns=["a", "b"])
    y = random.random(60) < 0.5
    found, result = fit(X, y), infer(X, y)
    for use in found.scores, result.score_intervals, result.probability_intervals:
        assert np.allclose(use(X), use(X.to_numpy()))
        with pytest.raises(LinearError, match="'b' where the fit had 'a'"):
            use(X[["b", "a"]])
