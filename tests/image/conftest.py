import pytest

from deciban.image import ImageClassifier
from support.made_up_photos import make_shop


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    return make_shop(tmp_path_factory.mktemp("shop"))


@pytest.fixture(scope="session")
def new_photos(tmp_path_factory):
    return make_shop(tmp_path_factory.mktemp("new"), (4, 4, 4), first_seed=500)


@pytest.fixture(scope="session")
def trained(shop):
    return ImageClassifier.train(shop, features="designed", cache=False, jobs=1)
