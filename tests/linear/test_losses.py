import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deciban.linear import block_loss
from deciban.linear.losses import LOSSES
from support.linear_cases import KINKED, SMOOTH, row_losses, sample

ONE_SCORE = [name for name in LOSSES if name != "softmax"]
scores, signs = st.floats(-12, 12), st.sampled_from([-1.0, 1.0])


@pytest.mark.parametrize(("b", "likelihood"), [(0.0, 0.25), (0.5, 0.1136)])
def test_the_likelihood_of_two_customers(b, likelihood):
    loss, _ = block_loss(np.array([[3.0], [1.0]]), [0, 1], np.array([b]), fit_intercept=False)
    assert np.exp(-loss) == pytest.approx(likelihood, abs=5e-5)


@pytest.mark.parametrize("name", ONE_SCORE)
@given(y=signs, z=scores)
def test_value_slope_and_curvature_agree(name, y, z):
    loss, step = LOSSES[name], 1e-5
    value, slope, curvature = loss.terms(np.full(3, y), z + np.array([-step, 0, step]))
    label = y if loss.target == "number" else y > 0
    assert value[1] == pytest.approx(row_losses(name, label, np.float64(z)), abs=1e-12)
    if abs(z - y) > 2 * step:
        assert (value[2] - value[0]) / (2 * step) == pytest.approx(slope[1], rel=1e-6, abs=1e-8)
        assert (slope[2] - slope[0]) / (2 * step) == pytest.approx(curvature[1], rel=1e-5, abs=1e-8)


@pytest.mark.parametrize("name", ONE_SCORE)
@given(y=signs, z=st.floats(-1e12, 1e12))
def test_extreme_scores_stay_finite(name, y, z):
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        value, slope, curvature = LOSSES[name].terms(np.array([y]), np.array([z]))
    assert np.isfinite([value, slope, curvature]).all()
    assert value >= 0 and curvature >= 0


@pytest.mark.parametrize("name", ["logistic", "squared", "squared_hinge", *KINKED])
@given(y=signs, z=scores)
def test_the_conjugate_touches_the_loss(name, y, z):
    y, z = np.array([y]), np.array([z])
    value, slope, _ = LOSSES[name].terms(y, z)
    assert value + LOSSES[name].conjugate(y, slope) == pytest.approx(slope * z, abs=1e-9)


@pytest.mark.parametrize("name", SMOOTH)
@given(seed=st.integers(0, 1000))
def test_the_gradient_in_the_weights(name, seed):
    X, y = sample(name, rows=20, columns=3)
    x, way = np.random.default_rng(seed).normal(size=(2, 12 if name == "softmax" else 4)) / 2
    ahead, behind = (block_loss(X, y, x + t * way, loss=name)[0] for t in (1e-6, -1e-6))
    gradient = block_loss(X, y, x, loss=name)[1]
    assert (ahead - behind) / 2e-6 == pytest.approx(gradient @ way, rel=1e-5, abs=1e-5)


def test_tiny_probabilities_keep_their_digits():
    tail = LOSSES["logistic"].probabilities(np.array([100.0]))[0, 0]
    assert tail == pytest.approx(np.exp(-100), rel=1e-12, abs=0)
    assert LOSSES["softmax"].probabilities(np.array([[1e4, 0, 1e4]])).tolist() == [[0.5, 0, 0.5]]
