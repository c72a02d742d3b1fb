"""Excel and OpenDocument workbooks."""

import datetime
import re
import zipfile
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from deciban.credit.spelling import listed, number_text, shown
from deciban.errors import DecibanError

from . import limits
from .layout import SAMPLE_ROWS, Header, find_header, tidy
from .table import Reading, Table, of_frame


def open_workbook(path: Path, reading: Reading, expected: Sequence[str]) -> Table:
    try:
        if zipfile.is_zipfile(path):
            _check_size(path)
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        sheet, header, others = _best_sheet(book, path, reading.sheet, expected)
        rows = list(islice(sheet.iter_rows(), header.last_row + 1, None))
    except (CalamineError, zipfile.BadZipFile) as error:
        raise DecibanError(
            f"{path.name} is damaged, or locked with a password: {shown(error)}."
        ) from None
    cells = zip(*rows, strict=True) if rows else [()] * len(header.names)
    frame = pl.DataFrame(list(map(_series, header.names, cells)))
    found = Table(path.name, header.used, lambda: iter([frame]))
    table = of_frame(pl.concat(tidy(found.chunks(), header, found)), path.name)
    table.notes = found.notes
    if others:
        table.note(f"Read the sheet {shown(sheet.name)}, not {listed(others)}. See --sheet.")
    return table


def _check_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > limits.WORKBOOK_UNPACKED_BYTES:
            raise _too_large(path)
        # A sheet is held as a full grid, so one stray cell far away would take all memory.
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                with archive.open(name) as sheet:
                    corner = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
                if corner:
                    width = sum((c - 64) * 26**i for i, c in enumerate(reversed(corner[1])))
                    if width * int(corner[2]) > 2 * limits.WORKBOOK_CELLS:
                        raise _too_large(path)


def _too_large(path: Path) -> DecibanError:
    return DecibanError(
        f"{path.name} is over the limit for workbooks, {limits.WORKBOOK_CELLS:,} cells a sheet or "
        f"{limits.WORKBOOK_UNPACKED_BYTES >> 30} GiB unpacked. Save it as CSV or Parquet."
    )


def _best_sheet(
    book: Any, path: Path, wanted: str | None, expected: Sequence[str]
) -> tuple[Any, Header, list[str]]:
    """The first sheet with the most of the expected columns, and the others that have as many."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if wanted is not None:
        names = [sheet.name for sheet in sheets if sheet.name.casefold() == wanted.casefold()]
        if not names:
            raise DecibanError(
                f"{path.name} has no sheet {shown(wanted)}, only {listed(book.sheet_names)}."
            )
    best, best_rank = None, (-1, False)
    others: list[str] = []
    for name in names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.height * sheet.width > limits.WORKBOOK_CELLS:
            raise _too_large(path)
        if not sheet.height:
            continue
        rows = [[_text(c) or "" for c in row] for row in islice(sheet.iter_rows(), SAMPLE_ROWS)]
        try:
            header = find_header(rows, expected, path.name)
        except DecibanError:
            # A sheet of notes need not be a table, but the sheet with the data must.
            if len(names) == 1 or any(set(expected) & set(row) for row in rows):
                raise
            continue
        rank = (header.matches, len(header.used) > 1)
        if rank > best_rank:
            best, best_rank, others = (sheet, header), rank, []
        elif rank == best_rank:
            others.append(name)
    if best is None:
        raise DecibanError(f"{path.name} has no sheet with a table.")
    return *best, others


def _series(name: str, cells: Sequence[Any]) -> pl.Series:
    """Cells of one type keep it. A column of mixed types becomes text."""
    values = [None if cell == "" else cell for cell in cells]
    types = set(map(type, values)) - {type(None)}
    if types and types <= {int, float}:
        numbers = pl.Series(name, values, pl.Float64, strict=False)
        is_whole = ((numbers == numbers.round()) & (numbers.abs() < 2**53)).all()
        return numbers.cast(pl.Int64) if is_whole else numbers
    if types in ({bool}, {datetime.date}, {datetime.datetime}, {str}):
        return pl.Series(name, values)
    return pl.Series(name, list(map(_text, values)), pl.String)


def _text(cell: Any) -> str | None:
    if cell is None:
        return None
    return number_text(cell) if isinstance(cell, float) else str(cell)
