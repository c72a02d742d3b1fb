"""Points, a threshold, and Bayes' rule, on cases small enough to check by hand."""

import numpy as np

from deciban.linear import fit
from deciban.scoring.odds import posterior_odds, probability_from_odds

# Two tests worth 4 points each, and a threshold of 5: only mail that hits both is spam.
hits = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])
spam = hits @ [4, 4] >= 5
print("By hand:", spam.tolist())

# Learning sees only the hits and the labels. The widest margin is scaled to a threshold of 5.
found = fit(hits, spam, loss="hinge", C=100)
points = found.weights * 5 / -found.intercept
print(f"Learned: {(hits @ points >= 5).tolist()} with {points[0]:.1f} and {points[1]:.1f} points")

# One message in seven is spam, and a word is four times as common in spam as in good mail.
odds = posterior_odds(1 / 6, 4)
print(f"After the word: probability {probability_from_odds(odds):.1f}")

# A phrase that is three times as common in spam multiplies the odds again.
print(f"After the phrase: odds {posterior_odds(odds, 3):.0f}:1")
