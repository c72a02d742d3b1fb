"""Copy photos into a folder for each category. Nothing is moved, and nothing overwritten."""

import filecmp
import os
import re
import shutil
from pathlib import Path

from deciban.errors import DecibanError
from deciban.files import replacing

from .folders import AnyPath
from .photos import content_digest
from .prediction import Prediction

UNSURE_FOLDER, UNKNOWN_FOLDER = "_unsure", "_unknown"
_LONGEST_STEM_BYTES = 200


def copy_sorted(prediction: Prediction, destination: AnyPath) -> Path:
    """Return where the copy is. Running twice makes no second copy."""
    source = Path(prediction.source)
    folder = Path(destination, _folder_name(prediction))
    folder.mkdir(parents=True, exist_ok=True)
    stem = os.fsdecode(os.fsencode(source.stem)[:_LONGEST_STEM_BYTES])
    target = folder / f"{stem}{source.suffix}"
    if _is_taken(target, source):
        target = folder / f"{stem}-{content_digest(source).hex()[:8]}{source.suffix}"
    if _is_taken(target, source):
        raise DecibanError(f"{target} already holds another file. Choose an empty folder.")
    if not target.exists():
        try:
            with replacing(target) as draft:
                shutil.copyfile(source, draft)
        except OSError as error:
            raise DecibanError(f"Could not copy {source} to {folder}: {error.strerror}.") from None
    return target


def _is_taken(target: Path, source: Path) -> bool:
    if not os.path.lexists(target):
        return False
    return not (target.is_file() and filecmp.cmp(source, target, shallow=False))


def _folder_name(prediction: Prediction) -> str:
    if prediction.unsure:
        return UNKNOWN_FOLDER if prediction.unknown else UNSURE_FOLDER
    # A label from a CSV file can be any text, such as "../x" or "shirts/long".
    forbidden = r'[\\/\x00-\x1f<>:"|?*]' if os.name == "nt" else r"[/\x00-\x1f]"
    return re.sub(rf"{forbidden}|^\.", "_", prediction.label)
