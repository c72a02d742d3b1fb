import json
from pathlib import Path

import numpy as np
import pytest

from deciban.errors import DecibanError
from deciban.image import ImageClassifier, Prediction, copy_sorted
from deciban.image.model import KIND
from deciban.scoring import model_file

STORED = Path(__file__).parent / "stored"


def test_a_model_of_format_1_still_gives_its_probabilities():
    (found,) = ImageClassifier.load(STORED / "format-1.model").predict(STORED / "drawing.png")
    expected = json.loads((STORED / "format-1.json").read_text("utf-8"))
    assert found.probabilities == pytest.approx(expected, abs=0.01)


def test_saving_changes_no_probability(trained, new_photos, tmp_path):
    trained.save(tmp_path / "model")
    assert ImageClassifier.load(tmp_path / "model").predict(new_photos) == trained.predict(
        new_photos
    )


def altered(version=1, fields=None, arrays=None):
    stored = model_file.load((STORED / "format-1.model").read_bytes(), KIND, 1, "sample")
    return model_file.dump(
        KIND, version, stored.fields | (fields or {}), stored.arrays | (arrays or {})
    )


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (lambda: altered()[:-200], "damaged"),
        (lambda: (STORED / "drawing.png").read_bytes(), "not a photo model"),
        (lambda: altered(version=2), "Upgrade"),
        (lambda: altered(fields={"features_version": 2}), "version 2 of the features"),
        (lambda: altered(fields={"features": "other"}), "no features called"),
        (lambda: altered(fields={"categories": ["only"]}), "do not fit"),
        (lambda: altered(fields={"sharpness": None}), "damaged"),
        (lambda: altered(arrays={"layer0/bias": np.full(3, np.nan)}), "not finite"),
        (lambda: altered(arrays={"layer0/matrix": np.ones((7, 3))}), "damaged"),
        (lambda: altered(arrays={"network/conv_stem.weight": np.ones(1)}), "damaged"),
    ],
)
def test_a_damaged_or_newer_model_is_named_and_left_untouched(trained, tmp_path, contents, message):
    path = tmp_path / "model"
    path.write_bytes(contents())
    for action in (ImageClassifier.load, trained.save):
        with pytest.raises(DecibanError, match=message):
            action(path)
    assert path.read_bytes() == contents()


def test_copies_overwrite_nothing_and_stay_inside_their_folder(tmp_path):
    def copy(folder, label="coat", unsure=False):
        source = tmp_path / folder / "front.jpg"
        source.parent.mkdir(exist_ok=True)
        source.write_text(folder)
        return copy_sorted(Prediction(str(source), {label: 1.0}, unsure, False), tmp_path / "out")

    first, second = copy("a"), copy("b")
    assert (first.read_text(), second.read_text()) == ("a", "b")
    assert (copy("a"), copy("b")) == (first, second)
    assert copy("a", "../up").parent == tmp_path / "out/_._up"
    assert copy("a", unsure=True).parent.name == "_unsure"
