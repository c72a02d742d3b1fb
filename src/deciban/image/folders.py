"""Find photos in folders, and their labels in folder names or a CSV file."""

import csv
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from deciban.errors import DecibanError

AnyPath = str | os.PathLike[str]

EXTENSIONS = frozenset(
    ".jpg .jpeg .jpe .jfif .png .webp .tif .tiff .bmp .gif .avif .heic .heif".split()
)
MAX_LABELS_BYTES = 64 << 20
# Thumbnails and waste that archivers and file servers leave beside photos.
_SYSTEM_FOLDERS = frozenset(["__MACOSX", "@eaDir", "$RECYCLE.BIN", "#recycle"])
_HEADINGS = {
    "path": "path file filename filepath image imagepath imagefile photo picture source "
    "文件 文件名 图片 路径",
    "label": "label category class categoryname 类别 分类 标签 品类",
    "product": "product productid sku item itemid article group 商品 货号 款号",
}


class LabelledPhoto(NamedTuple):
    path: str
    label: str
    # Photos with the same product stay on one side of every split.
    product: str | None = None


def find_photos(paths: Iterable[AnyPath]) -> Iterator[str]:
    """Each file as named, and the photos below each folder in the order of their names."""
    for path in (os.fspath(each) for each in paths):
        if os.path.isdir(path):
            yield from _photos_below(path)
        elif os.path.lexists(path):
            yield path
        else:
            raise DecibanError(f"{path} does not exist.")


def read_labelled(source: AnyPath, labels: AnyPath | None = None) -> list[LabelledPhoto]:
    """From a folder with a sub-folder a category, a CSV file, or a folder and its CSV file."""
    source = Path(source)
    if not source.exists():
        raise DecibanError(f"{source} does not exist.")
    if labels is not None:
        return _listed(Path(labels), source)
    if not source.is_dir():
        return _listed(source, source.parent)
    return [
        LabelledPhoto(path, entry.name)
        for entry in _visible(source)
        if entry.is_dir()
        for path in _photos_below(entry.path)
    ]


def loose_photos(folder: AnyPath) -> list[str]:
    """Photos that lie beside the category folders, and so have no label."""
    return [entry.path for entry in _visible(folder) if _is_photo(entry)]


def empty_categories(folder: AnyPath, photos: Iterable[LabelledPhoto]) -> list[str]:
    """Sub-folders that gave none of `photos`, such as one of camera raw files."""
    labels = {photo.label for photo in photos}
    return [entry.name for entry in _visible(folder) if entry.is_dir() and entry.name not in labels]


def _visible(folder: AnyPath) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        shown = [e for e in entries if not e.name.startswith(".") and e.name not in _SYSTEM_FOLDERS]
    return sorted(shown, key=lambda entry: entry.name)


def _is_photo(entry: os.DirEntry[str]) -> bool:
    return os.path.splitext(entry.name)[1].lower() in EXTENSIONS and not entry.is_dir()


def _photos_below(top: str) -> Iterator[str]:
    waiting, seen = [top], set()
    while waiting:
        folder = waiting.pop()
        # Links are followed, so a folder can turn up twice, or inside itself.
        if (real := os.path.realpath(folder)) in seen:
            continue
        seen.add(real)
        entries = _visible(folder)
        yield from (entry.path for entry in entries if _is_photo(entry))
        waiting.extend(entry.path for entry in reversed(entries) if entry.is_dir())


def _listed(file: Path, folder: Path) -> list[LabelledPhoto]:
    columns, width, rows = _table(file, folder)
    photos, spellings = [], dict[str, str]()
    for line, row in rows:
        cells = {name: row[place] if place < len(row) else "" for name, place in columns.items()}
        if any("\n" in cell for cell in cells.values()):
            raise DecibanError(
                f"{file}: the row that ends on line {line} has a line break in a cell. "
                "Remove it, or close the quotation mark that starts the cell."
            )
        if not cells["path"]:
            continue
        if any(row[width:]):
            raise DecibanError(
                f"{file}, line {line}: {cells['path']} has more cells than the first row. "
                "Put quotation marks around a name that holds the separator."
            )
        if not cells["label"]:
            raise DecibanError(
                f"{file}, line {line}: {cells['path']} has no label. Give it one or remove the row."
            )
        # Typed labels drift between "Dress" and "dress". The first spelling stands for all.
        key = " ".join(unicodedata.normalize("NFKC", cells["label"]).casefold().split())
        label = spellings.setdefault(key, cells["label"])
        path = _located(cells["path"], folder)
        photos.append(LabelledPhoto(str(path), label, cells.get("product") or None))
    return photos


def _located(name: str, folder: Path) -> Path:
    path = folder / name
    return path if os.path.exists(path) else folder / name.replace("\\", "/")


def _table(file: Path, folder: Path) -> tuple[dict[str, int], int, list[tuple[int, list[str]]]]:
    """The place of each known column, the header's width, and the numbered rows below it."""
    if file.stat().st_size > MAX_LABELS_BYTES:
        raise DecibanError(f"{file} is larger than the limit of 64 MiB for labels.")
    try:
        lines = file.read_text("utf-8-sig").splitlines(keepends=True)
        for separator in ",;\t|":
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
            for index, (_, row) in enumerate(rows[:20]):
                if {"path", "label"} <= (columns := _columns(row)).keys():
                    below = [(n, cells) for n, cells in rows[index + 1 :] if cells != row]
                    return columns, len(row), below
                if len(row) == 2 and os.path.isfile(_located(row[0], folder)) and not index:
                    return {"path": 0, "label": 1}, 2, rows
    except (UnicodeDecodeError, csv.Error):
        raise DecibanError(f'{file} is not a CSV file in UTF-8. Save it as "CSV UTF-8".') from None
    raise DecibanError(f"{file} needs a header row with the columns `path` and `label`.")


def _columns(header: list[str]) -> dict[str, int]:
    cells = [re.sub(r"[\W_]", "", cell).casefold() for cell in header]
    return {
        name: cells.index(found[0])
        for name, headings in _HEADINGS.items()
        if (found := [heading for heading in headings.split() if heading in cells])
    }
