"""A trained model, and its file."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from deciban.errors import DecibanError
from deciban.files import replacing
from deciban.scoring import model_file

from .features import catalogue
from .folders import AnyPath
from .head import Head
from .resemblance import Familiarity

KIND, FORMAT_VERSION = "photo model", 1
MAX_FILE_BYTES = 1 << 30
_TUNED = "network/"


@dataclass(frozen=True, eq=False)
class Model:
    categories: list[str]
    features: str
    classifier: str
    head: Head
    # The calibration: a factor for the head's scores.
    sharpness: float
    familiarity: Familiarity
    # MobileNet's weights if it was fine-tuned, and otherwise empty.
    network: dict[str, np.ndarray]

    def judge(self, row: np.ndarray) -> tuple[np.ndarray, bool]:
        """A photo's probabilities, and whether it seems to be of a known category."""
        scores = self.sharpness * self.head.scores(row[None])[0].astype(float)
        odds = np.exp(scores - scores.max())
        blocks = catalogue.blocks_of(catalogue.sources_of(self.features))
        shares = odds / odds.sum()
        return shares, self.familiarity.knows(row, blocks, shares)


def write_model(model: Model, path: AnyPath) -> None:
    check_writable(path)
    fields = {
        "categories": model.categories,
        "features": model.features,
        "features_version": catalogue.VERSION,
        "classifier": model.classifier,
        "sharpness": model.sharpness,
        "familiar_from": model.familiarity.threshold,
        "least_lead": model.familiarity.least_lead,
    }
    arrays = {
        **model.head.arrays(),
        "exemplars": model.familiarity.exemplars.astype(np.float16),
        **{f"{_TUNED}{name}": values for name, values in model.network.items()},
    }
    try:
        with replacing(path) as draft:
            draft.write_bytes(model_file.dump(KIND, FORMAT_VERSION, fields, arrays))
    except OSError as error:
        raise DecibanError(f"Could not write {path}: {error.strerror}. Nothing changed.") from None


def check_writable(path: AnyPath) -> None:
    """Refuse, before any work, a place that cannot take a model or that holds something else."""
    target = Path(path)
    if not target.parent.is_dir() or not os.access(target.parent, os.W_OK):
        raise DecibanError(f"Cannot write {path}: {target.parent} is not a writable folder.")
    if target.exists() and (target.stat().st_size or not target.is_file()):
        try:
            read_model(path)
        except DecibanError as error:
            raise DecibanError(
                f"{error} It was left as it is: remove it, or save under another name."
            ) from None


def read_model(path: AnyPath) -> Model:
    try:
        status = os.stat(path)
    except FileNotFoundError:
        raise DecibanError(f"{path} does not exist. `deciban image train` makes a model.") from None
    if not stat.S_ISREG(status.st_mode):
        raise DecibanError(f"{path} is not a file, so it cannot be a {KIND}.")
    if status.st_size > MAX_FILE_BYTES:
        raise DecibanError(f"{path} is larger than the limit of 1 GiB for a {KIND}.")
    stored = model_file.load(Path(path).read_bytes(), KIND, FORMAT_VERSION, str(path))
    try:
        if stored.fields["features_version"] != catalogue.VERSION:
            raise DecibanError(
                f"{path} uses version {stored.fields['features_version']} of the features, and "
                f"this release has version {catalogue.VERSION}. Upgrade Deciban, or train again."
            )
        return _checked(stored)
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise DecibanError(f"{path} is damaged ({error}). Restore it, or train again.") from None


def _checked(stored: model_file.ModelFile) -> Model:
    fields, arrays = stored.fields, stored.arrays
    model = Model(
        [str(name) for name in fields["categories"]],
        fields["features"],
        fields["classifier"],
        Head.from_arrays(arrays, len(fields["categories"])),
        float(fields["sharpness"]),
        Familiarity(
            arrays["exemplars"].astype(np.float32),
            float(fields["familiar_from"]),
            float(fields.get("least_lead", 0)),
        ),
        {name.removeprefix(_TUNED): arrays[name] for name in arrays if name.startswith(_TUNED)},
    )
    numbers = [*arrays.values(), np.array([model.sharpness, *model.familiarity[1:]])]
    if not all(np.isfinite(values).all() for values in numbers):
        raise ValueError("some of its numbers are not finite")
    # A trial run finds any arrays whose shapes do not fit each other.
    probabilities, _ = model.judge(
        np.ones(catalogue.width_of(catalogue.sources_of(model.features)))
    )
    if probabilities.shape != (len(set(model.categories)),):
        raise ValueError("its weights do not fit its categories")
    if model.network:
        from .features.mobilenet import check_weights

        check_weights(model.network)
    return model
