"""Small problems, and the objective and its minimum worked out without the engine."""

import numpy as np
from scipy import optimize, sparse, special

SMOOTH = ["logistic", "probit", "cloglog", "exponential", "squared_hinge", "squared", "softmax"]
KINKED = ["hinge", "absolute"]
L1_SHARE = {"l2": (0, 1), "l1": (1, 0), "elasticnet": (0.5, 0.5), None: (0, 0)}


def sample(loss="logistic", rows=120, columns=4, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns)) + 0.5 * random.normal(size=(rows, 1))
    scores = X @ random.normal(size=(columns, 3)) / columns**0.5 + random.gumbel(size=(rows, 3))
    if loss == "softmax":
        return X, scores.argmax(axis=1)
    return X, scores[:, 0] if loss in ("squared", "absolute") else scores[:, 0] > 0.5


def text(rows=200, columns=3000, seed=0, dtype=np.float64):
    random = np.random.default_rng(seed)
    is_present = random.random((rows, columns)) < 0.5 / np.arange(1, columns + 1) ** 0.6
    X = is_present / np.sqrt(is_present.sum(axis=1, keepdims=True))
    scores = X @ random.normal(size=columns)
    return sparse.csr_array(X.astype(dtype)), scores > np.median(scores)


def row_losses(loss, y, z):
    if loss == "softmax":
        return special.logsumexp(z, axis=1) - z[np.arange(len(y)), y]
    margin = np.where(y, z, -z)
    return {
        "logistic": lambda: np.logaddexp(0, -margin),
        "probit": lambda: -special.log_ndtr(margin),
        "cloglog": lambda: np.where(y, -np.log(-np.expm1(-np.exp(z))), np.exp(z)),
        "exponential": lambda: np.exp(-margin),
        "hinge": lambda: np.maximum(0, 1 - margin),
        "squared_hinge": lambda: np.maximum(0, 1 - margin) ** 2,
        "squared": lambda: (y - z) ** 2 / 2,
        "absolute": lambda: np.abs(y - z),
    }[loss]()


def objective(X, y, weights, intercept, loss="logistic", penalty="l2", C=1.0, **options):
    z = ((X @ weights + intercept).T + options.get("offset", 0)).T
    moved, (l1, l2) = weights.T - options.get("prior", 0), L1_SHARE[penalty]
    size = options.get("penalty_factor", 1) * (l1 * np.abs(moved) + l2 * moved**2 / 2)
    return C * np.sum(options.get("sample_weight", 1) * row_losses(loss, y, z)) + size.sum()


def reached(X, y, found, **options):
    return objective(X, y, found.weights, found.intercept, **options)


def minimum(X, y, loss, penalty, **options):
    """By SLSQP on weights split into a part above and a part below the prior."""
    (n, d), width = X.shape, 3 if loss == "softmax" else 1
    count, slack = d * width, n * (loss in KINKED)
    shape = (d, width) if width > 1 else (d,)
    prior, signs = options.get("prior", np.zeros(d)), options.get("signs", np.zeros(d))
    factor = np.repeat(options.get("penalty_factor", np.ones(d)), width)
    cost = options.get("C", 1.0) * options.get("sample_weight", np.ones(n))
    l1, l2 = L1_SHARE[penalty]

    def unpack(v):
        weights = ((v[:count] - v[count : 2 * count]).reshape(shape).T + prior).T
        intercept = v[2 * count : 2 * count + width] * options.get("fit_intercept", True)
        return weights, intercept, ((X @ weights + intercept).T + options.get("offset", 0)).T

    def value(v):
        up, down = v[:count], v[count : 2 * count]
        losses = v[-slack:] if slack else row_losses(loss, y, unpack(v)[2])
        return (cost @ losses + factor @ (l1 * (up + down) + l2 * (up - down) ** 2 / 2)) / n

    def limits(v):
        weights, _, z = unpack(v)
        found = [np.ones(1), (weights.T * signs)[..., signs != 0].ravel()]
        if loss == "hinge":
            found.append(v[-slack:] - 1 + np.where(y, z, -z))
        if loss == "absolute":
            found += [v[-slack:] - (y - z), v[-slack:] + (y - z)]
        return np.concatenate(found)

    bounds = [(0, None)] * (2 * count) + [(None, None)] * width + [(0, None)] * slack
    best = optimize.minimize(
        value,
        np.zeros(len(bounds)),
        method="SLSQP",
        bounds=bounds,
        constraints={"type": "ineq", "fun": limits},
        options={"ftol": 1e-12, "maxiter": 500},
    )
    return objective(X, y, *unpack(best.x)[:2], loss, penalty, **options)
