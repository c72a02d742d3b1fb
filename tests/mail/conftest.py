import pytest


@pytest.fixture(params=["sqlite", "postgresql"])
def state(request, tmp_path):
    """What to give as `--state`, once for each store."""
    if request.param == "sqlite":
        return tmp_path / "state"
    return request.getfixturevalue("postgres").new_database()
