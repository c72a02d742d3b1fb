"""From one threshold to the widest margin, on sixteen made-up messages.

Run it with: python examples/linear_tutorial.py
"""

import numpy as np

from deciban.linear import LinearClassifier, best_threshold, infer

# Recipients, and length in hundreds of words. Spam here is short and goes to many people.
ham = [(1, 2), (1, 5), (2, 3), (3, 6), (4, 5), (7, 9), (8, 8), (10, 12)]
spam = [(3, 1), (5, 2), (6, 1), (7, 4), (9, 3), (11, 6), (12, 2), (14, 8)]
X = np.array(ham + spam)
is_spam = np.arange(len(X)) >= len(ham)


def mistakes(predicted):
    return f"{(predicted != is_spam).sum()} of {len(X)} wrong"


print("1. One feature. Try every threshold on the number of recipients.")
rule = best_threshold(X[:, 0], is_spam)
print(f"   Spam above {rule.value:g} recipients: {mistakes(rule.predict(X[:, 0]))}.")

print("2. Add the length. Each feature earns points, learned by minimising the logistic loss.")
logistic = LinearClassifier().fit(X, is_spam)
(per_recipient, per_length), base = logistic.coef_[0], logistic.intercept_[0]
print(f"   Score = {per_recipient:.2f} * recipients {per_length:+.2f} * length {base:+.2f}")
print(f"   Spam above 0: {mistakes(logistic.predict(X))}.")
print(f"   {logistic.certificate_}")
low, high = infer(X, is_spam, penalty="l2").probability_intervals([(6, 4)])[0]
chance = logistic.predict_proba([(6, 4)])[0, 1]
print(f"   6 recipients, 400 words: {chance:.0%} spam, but anywhere from {low:.0%} to {high:.0%}.")

print("3. Many lines separate these messages. The hinge loss picks the one with most room.")
svm = LinearClassifier(loss="hinge", C=1000).fit(X, is_spam)
print(f"   The nearest message is {svm.margin_:.2f} from the line: {mistakes(svm.predict(X))}.")
print(f"   Only these decide where it lies: {svm.support_vectors_.astype(int).tolist()}")
