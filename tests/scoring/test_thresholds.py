import numpy as np
import pytest
from scipy.stats import norm

from deciban.scoring.calibration import fit_log_odds
from deciban.scoring.thresholds import cut_for_budget


def sample(count, seed):
    """Unit normals at -2 and +2, whose true log-odds are 4 * score."""
    labels = np.arange(2 * count) % 2 == 1
    return np.random.default_rng(seed).normal(4 * labels - 2.0), labels


@pytest.mark.parametrize("count", [30, 300, 30_000])
def test_the_budget_holds_on_average_and_is_not_wasted(count):
    flagged = []
    for seed in range(30):
        scores, labels = sample(count, seed)
        flagged.append(norm.sf(cut_for_budget(scores, labels, 4 * scores, 0.0025, 1.2) + 2))
    assert 0.0003 < np.mean(flagged) < 0.0028


def test_calibration_finds_the_true_log_odds():
    assert fit_log_odds(*sample(20_000, 0), 1.0, -2.0) == pytest.approx((4, 0), abs=0.2)
