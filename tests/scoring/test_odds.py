import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deciban.scoring.odds import (
    decibans_from_odds,
    odds_from_decibans,
    odds_from_probability,
    posterior_odds,
    probability_from_log_odds,
    probability_from_odds,
)


def test_prior_of_1_to_6_and_a_word_of_4_to_1_give_probability_0_4():
    assert probability_from_odds(posterior_odds(1 / 6, 4)) == pytest.approx(0.4)


def test_a_phrase_of_3_to_1_on_top_gives_odds_of_2_to_1():
    assert posterior_odds(1 / 6, 4, 3) == pytest.approx(2)


def test_ten_decibans_are_a_factor_of_ten():
    assert decibans_from_odds(10) == 10
    assert odds_from_decibans(-20) == pytest.approx(0.01)


@given(st.floats(0, 1))
def test_conversions_undo_each_other(probability):
    decibans = decibans_from_odds(odds_from_probability(probability))
    assert probability_from_odds(odds_from_decibans(decibans)) == pytest.approx(probability)
    assert probability_from_log_odds(decibans * math.log(10) / 10) == pytest.approx(probability)


def test_much_evidence_does_not_overflow():
    assert posterior_odds(2, *[1e9] * 100, *[1e-9] * 100) == pytest.approx(2)
    assert probability_from_odds(posterior_odds(1, *[1e9] * 100)) == 1


@pytest.mark.parametrize("ratios", [(-1,), (math.nan,), (0, math.inf)])
def test_impossible_evidence_is_refused(ratios):
    with pytest.raises(ValueError, match=r"odds|certain"):
        posterior_odds(1, *ratios)
