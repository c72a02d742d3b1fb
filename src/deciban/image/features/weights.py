"""Published weights, from the model hub or from a folder that the user gives."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from deciban.errors import DecibanError

FILE_NAME = "model.safetensors"


class Published(NamedTuple):
    """One exact file: a model's numbers mean nothing beside other weights."""

    name: str
    revision: str
    sha256: str


DINOV2 = Published(
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
)
MOBILENET = Published(
    "timm/mobilenetv3_large_100.ra_in1k",
    "96f46a1c52932f27492dff66c72378eb99b443a7",
    "f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85",
)


def load_weights(published: Published, folder: str | None) -> dict[str, np.ndarray]:
    for path in _in_folder(published, Path(folder)) if folder else [_from_hub(published)]:
        contents = path.read_bytes()
        if hashlib.sha256(contents).hexdigest() == published.sha256:
            return safetensors.numpy.load(contents)
        if not folder or path.parent != Path(folder):
            raise DecibanError(
                f"{path.resolve()} is damaged, or is not revision {published.revision[:7]} of "
                f"{published.name}. Delete it and download it again."
            )
    raise DecibanError(
        f"{folder} does not hold the weights of {published.name}. Save that model's {FILE_NAME} "
        f"in {Path(folder or '', published.name.partition('/')[2])}."
    )


def _in_folder(published: Published, folder: Path) -> list[Path]:
    places = [folder / published.name, folder / published.name.partition("/")[2], folder]
    return [place / FILE_NAME for place in places if (place / FILE_NAME).is_file()]


def _from_hub(published: Published) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        # With a revision's full hash, a file that is already cached costs no request.
        return Path(hf_hub_download(published.name, FILE_NAME, revision=published.revision))
    except Exception as error:  # The client passes on its HTTP library's errors as they are.
        reason = str(error).partition("\n")[0].rstrip(".")
        raise DecibanError(
            f"Could not download {published.name} ({reason}). Check the connection, give a folder "
            "with --weights, or train with --features designed, which needs no download."
        ) from None
