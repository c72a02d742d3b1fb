"""Turn a photo's file into the upright square of sRGB pixels that all features start from."""

import hashlib
import io
import os
import stat
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from typing import IO, Any

import numpy as np
from PIL import Image, ImageOps

from deciban.errors import DecibanError

# A path, or the contents of a file.
Photo = str | os.PathLike[str] | bytes

SIDE = 224
MAX_PIXELS = 120_000_000
MAX_FILE_BYTES = 512 << 20
# Others that Pillow knows are not photos, and some of them start outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF")
_HEIC_BRANDS = (b"ftypheic", b"ftypheix", b"ftyphevc", b"ftypmif1", b"ftypmsf1")
# Thinning a huge photo to this first leaves 64 samples a pixel, and spares full-size copies.
_THINNED_SIDE = 8 * SIDE


class PhotoError(DecibanError):
    """One photo cannot be used. The message gives the reason, without the photo's name."""


def read_pixels(photo: Photo) -> np.ndarray:
    """The whole photo as SIDE x SIDE x 3 bytes: stretched, because a crop loses hems and labels."""
    with _opened(photo) as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return np.asarray(_square(_decoded(file)))
        except PhotoError:
            raise
        except Image.DecompressionBombError:
            raise _too_many_pixels() from None
        except Exception as error:  # Pillow's decoders raise a dozen kinds for damaged files.
            raise PhotoError(f"it is damaged ({error or type(error).__name__})") from None


def read_contents(photo: Photo) -> bytes:
    with _opened(photo) as file:
        return file.read()


def content_digest(photo: Photo) -> bytes:
    with _opened(photo) as file:
        return hashlib.file_digest(file, "sha256").digest()


@contextmanager
def _opened(photo: Photo) -> Iterator[Any]:
    if isinstance(photo, bytes):
        yield io.BytesIO(photo)
        return
    try:
        status = os.stat(photo)
        if not stat.S_ISREG(status.st_mode):
            raise PhotoError("it is not a regular file")
        if status.st_size > MAX_FILE_BYTES:
            raise PhotoError(f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        with open(photo, "rb") as file:
            yield file
    except OSError as error:
        raise PhotoError(f"it cannot be read ({error.strerror})") from None


def _decoded(file: IO[bytes]) -> Image.Image:
    start = file.read(12)
    if not start:
        raise PhotoError("it is empty")
    if start[4:] in _HEIC_BRANDS[:3] and not _reads_heic():
        raise PhotoError("it is HEIC, which needs Deciban's extra `heic`")
    if start[4:] in _HEIC_BRANDS:
        _reads_heic()
    try:
        image = Image.open(file, formats=_known_formats(start))
    except Image.UnidentifiedImageError:
        raise PhotoError("it is damaged, or is not a photo in a known format") from None
    if image.width * image.height > MAX_PIXELS:
        raise _too_many_pixels()
    # JPEG decodes straight to a half, a quarter or an eighth of its size.
    image.draft(None, (SIDE * 3 // 2,) * 2)
    image.load()
    if max(image.size) > 2 * _THINNED_SIDE:
        size = min(image.width, _THINNED_SIDE), min(image.height, _THINNED_SIDE)
        return image.resize(size, Image.Resampling.NEAREST)
    return image


def _known_formats(start: bytes) -> list[str]:
    if start.startswith(b"\xff\xd8\xff"):
        return ["JPEG"]  # Spares importing every other decoder.
    Image.init()
    return [name for name in _FORMATS if name in Image.OPEN]


@cache
def _reads_heic() -> bool:
    try:
        from pillow_heif import register_heif_opener
    except ImportError:
        return False
    register_heif_opener()
    return True


def _too_many_pixels() -> PhotoError:
    return PhotoError(f"it has more than the limit of {MAX_PIXELS // 10**6} million pixels")


def _square(image: Image.Image) -> Image.Image:
    details = image.info
    square = _opaque_8_bits(image).resize((SIDE, SIDE), Image.Resampling.BICUBIC)
    square.info = details
    with suppress(Exception):  # Damaged EXIF is no reason to lose the pixels.
        square = ImageOps.exif_transpose(square)
    if to_srgb := _colour_transform(details.get("icc_profile"), square.mode):
        return to_srgb.apply(square)
    return square.convert("RGB")


def _opaque_8_bits(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I") or image.mode == "F":
        levels = np.nan_to_num(np.asarray(image, np.float32))
        brightest = levels.max()
        is_deep = image.mode.startswith("I;16") or brightest > 255
        white = 65535 if is_deep else 1 if image.mode == "F" and brightest <= 1 else 255
        return Image.fromarray(np.rint(levels * (255 / white)).clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        # Shops show cut-outs on white.
        backdrop = Image.new("RGB", image.size, "white")
        cut_out = image.convert("RGBA")
        backdrop.paste(cut_out, mask=cut_out)
        return backdrop
    return image if image.mode in ("RGB", "CMYK", "L") else image.convert("RGB")


@lru_cache(maxsize=16)
def _colour_transform(profile: bytes | None, mode: str) -> Any:
    """From the photo's own colour profile to sRGB, if it has one that fits it."""
    if not profile:
        return None
    from PIL import ImageCms

    try:
        return ImageCms.buildTransform(
            io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB"
        )
    except ImageCms.PyCMSError:
        return None
