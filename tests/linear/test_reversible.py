import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from deciban.linear.reversible import RATE, SMOOTHING, ReversibleLogistic

STEPS = st.lists(st.tuples(st.sets(st.integers(0, 7), min_size=1), st.floats(-0.15, 0.15)))


def taught(steps):
    learner = ReversibleLogistic(np.zeros((8, 2), "<i4"))
    for features, step in steps:
        learner.add(np.array(sorted(features)), step)
    return learner


@given(STEPS)
def test_weights_minimise_the_stated_objective(steps):
    gradients = np.array([[step * (j in row) for j in range(8)] for row, step in steps])
    gradients = gradients.reshape(-1, 8)
    expected = RATE * gradients.sum(0) / np.sqrt(SMOOTHING + (gradients**2).sum(0))
    np.testing.assert_allclose(taught(steps).weights, expected, atol=0.02)


@given(STEPS, STEPS)
def test_steps_are_taken_back_exactly_in_any_order(kept, undone):
    learner = taught(undone + kept)
    for features, step in undone:
        learner.add(np.array(sorted(features)), step, -1)
    assert learner.weights.tolist() == taught(kept[::-1]).weights.tolist()
    assert learner.weights.tolist() == ReversibleLogistic(learner.sums).weights.tolist()
