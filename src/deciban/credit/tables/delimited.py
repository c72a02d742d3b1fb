"""CSV and its kin, plain or compressed."""

import codecs
import csv
import io
import lzma
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import chardetng_py
import polars as pl
import pyarrow as pa
from pyarrow import csv as arrow_csv

from deciban.credit.spelling import shown
from deciban.errors import DecibanError

from . import limits
from .layout import SAMPLE_ROWS, Header, find_header, tidy
from .numbers import decimal_mark
from .table import Reading, Table, chunk_rows

_SEPARATORS = ",;\t|"
_CODECS = {rb"\x1f\x8b": "gzip", rb"BZh\d1AY": "bz2", rb"\x28\xb5\x2f\xfd": "zstd"}
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_DAMAGE = (OSError, EOFError, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException, csv.Error)


@dataclass(frozen=True)
class _Dialect:
    encoding: str
    separator: str
    is_padded: bool
    lines_to_skip: int


def open_delimited(path: Path, reading: Reading, expected: Sequence[str]) -> Table:
    try:
        with _unpacked(path) as stream:
            head = stream.read(limits.ROW_BYTES)
    except _DAMAGE as error:
        raise _explained(path, error) from None
    encoding = reading.encoding or _encoding(head)
    text = _decoded(head, encoding, path)
    csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_BYTES))
    separator = reading.separator or max(_SEPARATORS, key=lambda mark: _evenness(text, mark))
    rows, ends = _sample(text, separator, False)
    header = find_header(rows, expected, path.name)
    later_names = [name for name in rows[header.row][1:] if name]
    is_padded = bool(later_names) and all(name.startswith(" ") for name in later_names)
    if is_padded:
        rows, ends = _sample(text, separator, True)
        header = find_header(rows, expected, path.name)
    dialect = _Dialect(encoding, separator, is_padded, ends[header.row])
    cells = pl.Series([cell for row in rows[header.row + 1 :] for cell in row], dtype=pl.String)
    decimal = decimal_mark(cells) or ("." if separator == "," else None)

    def chunks() -> Iterator[pl.DataFrame]:
        return tidy(_chunks(path, dialect, header), header, table)

    table = Table(path.name, header.used, chunks, decimal, is_all_text=True)
    return table


def _unpacked(path: Path) -> Any:
    with path.open("rb") as file:
        magic = file.read(8)
    if magic.startswith(b"\xfd7zXZ"):
        return lzma.open(path)
    if magic.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(path) as archive:
            names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
            if len(names) != 1 or archive.getinfo(names[0]).flag_bits & 1:
                raise DecibanError(f"{path.name} must hold just one file, without a password.")
            return archive.open(names[0])
    codec = next((name for start, name in _CODECS.items() if re.match(start, magic)), None)
    return pa.input_stream(path, compression=codec)


def _encoding(head: bytes) -> str:
    marked = (name for mark, name in _BYTE_ORDER_MARKS.items() if head.startswith(mark))
    if head.isascii():
        return "utf-8"
    # Only lines with other letters say anything, and the detector is slow.
    telling = islice((line for line in head.splitlines()[:-1] if not line.isascii()), 300)
    return next(marked, None) or chardetng_py.detect(b"\n".join(telling) or head, allow_utf8=True)


def _decoded(head: bytes, encoding: str, path: Path) -> str:
    try:
        text = codecs.getincrementaldecoder(encoding)("replace").decode(head)
    except (LookupError, UnicodeError):
        raise DecibanError(f"Cannot read {path.name} in the encoding {shown(encoding)}.") from None
    if text[:200].count("\0") > 3:
        raise DecibanError(
            f"{path.name} is not a CSV, Excel or Parquet file. If it is UTF-16 text, "
            "add --encoding utf-16-le."
        )
    if len(head) == limits.ROW_BYTES:
        text = text[: max(text.rfind("\n"), text.rfind("\r")) + 1]
        if not text:
            raise _row_too_long(path)
    return text.removeprefix("\ufeff")


def _sample(text: str, separator: str, is_padded: bool) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=is_padded)
    found = [(row, reader.line_num) for row in islice(reader, SAMPLE_ROWS)]
    return [row for row, _ in found], [end for _, end in found]


def _evenness(text: str, separator: str) -> tuple[int, int]:
    """How many rows this separator cuts into the same number of cells, and that number."""
    rows, _ = _sample(text[:200_000], separator, True)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _chunks(path: Path, dialect: _Dialect, header: Header) -> Iterator[pl.DataFrame]:
    allowed = max(limits.UNPACKED_BYTES_UNCHECKED, limits.PACKING_RATIO * path.stat().st_size)
    read = _padded_chunks if dialect.is_padded else _plain_chunks
    last = None
    try:
        for chunk in read(path, dialect, header.names):
            allowed -= int(chunk.estimated_size()) + chunk.height * chunk.width
            if allowed < 0:
                raise DecibanError(
                    f"{path.name} unpacks to over {limits.PACKING_RATIO} times its size, which "
                    "is the limit. If it is a real table, unpack it first."
                )
            last = chunk[-1, -1] if chunk.height else last
            yield chunk
    except (*_DAMAGE, UnicodeError) as error:
        raise _explained(path, error) from None
    # An open quote in the last column takes the rest of the file for one cell, without an error.
    if last and "\n" in last and (last.endswith("\n") or _holds_rows(last, dialect, header)):
        raise DecibanError(f"{path.name} has a quote that is never closed, at {shown(last)}.")


def _holds_rows(cell: str, dialect: _Dialect, header: Header) -> bool:
    return cell.rsplit("\n", 1)[1].count(dialect.separator) >= len(header.names) - 1 > 2


def _plain_chunks(path: Path, dialect: _Dialect, names: list[str]) -> Iterator[pl.DataFrame]:
    ragged = []

    def on_ragged(row: Any) -> str:
        if not row.text.strip(f' \t\x1a"{dialect.separator}'):
            return "skip"
        ragged.append(_ragged(path, row.text, row.actual_columns, len(names)))
        return "error"

    try:
        yield from map(
            pl.DataFrame,
            arrow_csv.open_csv(
                _unpacked(path),
                arrow_csv.ReadOptions(
                    use_threads=False,
                    block_size=limits.ROW_BYTES,
                    skip_rows=dialect.lines_to_skip,
                    column_names=names,
                    encoding=dialect.encoding,
                ),
                arrow_csv.ParseOptions(
                    delimiter=dialect.separator,
                    newlines_in_values=True,
                    invalid_row_handler=on_ragged,
                ),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            ),
        )
    except pa.ArrowInvalid as error:
        if ragged:
            raise ragged[0] from None
        if not re.search("Empty CSV|Could not skip initial", str(error)):
            raise


def _padded_chunks(path: Path, dialect: _Dialect, names: list[str]) -> Iterator[pl.DataFrame]:
    """Arrow cannot read a quoted cell that follows a space; Python's slower reader can."""
    with io.TextIOWrapper(_unpacked(path), dialect.encoding, newline="") as text:
        lines = islice(
            iter(lambda: text.readline(limits.ROW_BYTES), ""), dialect.lines_to_skip, None
        )
        reader = csv.reader(lines, delimiter=dialect.separator, skipinitialspace=True)
        while block := list(islice(reader, chunk_rows(len(names)) // 4)):
            rows = [[cell or None for cell in row] for row in block if any(map(str.strip, row))]
            for row in rows:
                if len(row) != len(names):
                    raise _ragged(
                        path, dialect.separator.join(filter(None, row)), len(row), len(names)
                    )
            yield pl.DataFrame(rows, dict.fromkeys(names, pl.String), orient="row")


def _ragged(path: Path, text: str, found: int, expected: int) -> DecibanError:
    return DecibanError(
        f"{path.name} has a row of {found} cells under a header of {expected}: {shown(text)}. "
        "Mend or remove that row; a stray separator or quote is the usual cause."
    )


def _row_too_long(path: Path) -> DecibanError:
    return DecibanError(
        f"{path.name} has a row over the limit of {limits.ROW_BYTES >> 20} MiB, "
        "or a quote that is never closed."
    )


def _explained(path: Path, error: Exception) -> DecibanError:
    if "straddl" in str(error):
        return _row_too_long(path)
    if isinstance(error, UnicodeError) or "UTF8" in str(error):
        return DecibanError(
            f"{path.name} is not in one encoding throughout, or not the one it starts in. "
            "Name it, as in --encoding cp1252."
        )
    return DecibanError(f"{path.name} is damaged or cut short: {shown(error)}.")
