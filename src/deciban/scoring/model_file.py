"""Model files: arrays and JSON in NumPy's zip layout, with a kind and a format version."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from deciban.errors import DecibanError

MAX_UNPACKED_BYTES = 2 << 30
_HEADER = "header.json"


class ModelFile(NamedTuple):
    version: int
    fields: dict[str, Any]
    arrays: dict[str, np.ndarray]


def dump(
    kind: str,
    version: int,
    fields: Mapping[str, Any],
    arrays: Mapping[str, np.ndarray],
    *,
    compress: bool = False,
) -> bytes:
    """The same contents always give the same bytes."""
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        header = json.dumps({"kind": kind, "version": version, "fields": fields}, indent=1)
        archive.writestr(zipfile.ZipInfo(_HEADER), header, method)
        for name, array in arrays.items():
            entry = zipfile.ZipInfo(f"{name}.npy")
            entry.compress_type = method
            with archive.open(entry, "w") as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    return packed.getvalue()


def load(data: bytes, kind: str, newest_version: int, name: str) -> ModelFile:
    """Read what `dump` wrote. `name` says in an error which file is meant."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise DecibanError(f"{name} unpacks to more than the limit of 2 GiB.")
            header = json.loads(archive.read(_HEADER))
            if header["kind"] != kind:
                raise DecibanError(f"{name} is a {header['kind']}, not a {kind}.")
            if header["version"] > newest_version:
                raise DecibanError(
                    f"{name} has format version {header['version']}, and this release reads up "
                    f"to {newest_version}. Upgrade Deciban."
                )
            arrays = {}
            for member in archive.namelist():
                if member != _HEADER:
                    with archive.open(member) as stream:
                        array = np.lib.format.read_array(stream, allow_pickle=False)
                    arrays[member.removesuffix(".npy")] = array
            return ModelFile(header["version"], header["fields"], arrays)
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        MemoryError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise DecibanError(
            f"{name} is damaged or is not a {kind} ({error}). Restore it from a backup."
        ) from None
