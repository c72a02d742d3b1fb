import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deciban.errors import DecibanError
from deciban.scoring import model_file

DATA = model_file.dump("card", 2, {"a": 1.5}, {"w": np.arange(9.0)}, compress=True)


def test_a_newer_version_or_another_kind_is_refused():
    with pytest.raises(DecibanError, match="Upgrade"):
        model_file.load(DATA, "card", 1, "It")
    with pytest.raises(DecibanError, match="is a card, not a model"):
        model_file.load(DATA, "model", 2, "It")


@given(st.integers(0, len(DATA) - 1), st.integers(0, 255))
def test_a_changed_byte_is_harmless_or_refused(place, byte):
    with contextlib.suppress(DecibanError):
        found = model_file.load(DATA[:place] + bytes([byte]) + DATA[place + 1 :], "card", 2, "It")
        assert (found.fields, found.arrays["w"].tolist()) == ({"a": 1.5}, list(range(9)))
