import numpy as np
import pytest

from deciban.cluster import Cluster
from deciban.mail.evidence import TESTS, extract
from deciban.mail.message import parse
from deciban.mail.model import Learned, Model, Points
from deciban.mail.training import cluster_pass
from deciban.mail.training.fitting import Settings, fit_points, scores_of
from deciban.mail.training.replay import Example, replay
from support.made_up_mail import message

# Every seventh label is wrong, which gives the fit something to do.
EXAMPLES = [
    Example(bytes([n]), (n % 2 == 1) != (n % 7 == 0), n, n, n % 10 == 0) for n in range(200)
]
MAIL = [b"", *(message(n, n % 2 == 1) for n in range(1, 200))]


def replayed(cluster=None):
    judge = Model(Points(), Learned(), None)
    return replay(EXAMPLES, lambda e: extract(parse(MAIL[e.position])), judge, cluster)


@pytest.fixture(scope="module")
def local():
    return replayed()


def test_the_pass_gives_exactly_the_local_sums_lessons_and_rows(dask, local, monkeypatch):
    monkeypatch.setattr(cluster_pass, "MESSAGES_A_ROUND", 40)
    with Cluster(dask.address) as cluster:
        learned, *rest = replayed(cluster)
    assert rest == list(local[1:])
    np.testing.assert_equal(learned.arrays(), local[0].arrays())


@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_the_fit_reaches_the_local_objective(dask, local, penalty):
    problem = local[2], Points(), TESTS, Settings(penalty=penalty)
    expected_points, expected = fit_points(*problem)
    with Cluster(dask.address) as cluster:
        points, found = fit_points(*problem, cluster)
    assert found.converged and found.solver == "lbfgs"
    assert found.objective == pytest.approx(expected.objective, rel=1e-4)
    assert scores_of(local[2], points) == pytest.approx(
        scores_of(local[2], expected_points), abs=0.01
    )
