"""The card as one SELECT."""

from collections.abc import Sequence

from deciban.credit.card import Card, Characteristic
from deciban.credit.spelling import number_text
from deciban.errors import DecibanError

from .matching import spellings_by_bin

DIALECTS = ("sqlite", "postgresql", "duckdb")


def to_sql(
    card: Card, dialect: str, table: str, schema: str | None = None, keep: Sequence[str] = ()
) -> str:
    """The columns in `keep`, or else all, and then `score`."""
    dialect = "postgresql" if dialect == "postgres" else dialect
    if dialect not in DIALECTS:
        raise DecibanError(f"The dialect is one of {', '.join(DIALECTS)}, not {dialect!r}.")
    known = card.columns + [item.column for item in card.left_out]
    if not keep and "score" in map(str.lower, known):
        keep = card.columns
    columns = [
        f"t.{_name(name)}" + (' AS "input_score"' if name.lower() == "score" else "")
        for name in keep
    ]
    source = ".".join(map(_name, filter(None, [schema, table])))
    lines = [f"SELECT {', '.join(columns) or 't.*'},", f"  {card.base_points}"]
    for characteristic in card.characteristics:
        write = _of_numbers if characteristic.kind == "number" else _of_categories
        lines += [
            "  + CASE",
            *(f"      {line}" for line in write(characteristic, dialect)),
            "    END",
        ]
    return "\n".join([*lines, "  AS score", f"FROM {source} AS t;"])


def _of_numbers(characteristic: Characteristic, dialect: str) -> list[str]:
    # With the table's alias, SQLite cannot take the name of an absent column for a string.
    cell = f"t.{_name(characteristic.column)}"
    text = f"CAST({cell} AS TEXT)"
    # Without a digit, it is NaN, infinity, or a word for missing in a column loaded as text.
    has_no_digit = {
        "sqlite": f"{text} NOT GLOB '*[0-9]*'",
        "postgresql": f"{text} !~ '[0-9]'",
        "duckdb": f"NOT regexp_matches({text}, '[0-9]')",
    }[dialect]
    # Through text, a 4-byte 0.1 meets the edge 0.1. SQLite has no such type, and prints too short.
    number = f"CAST({cell} AS REAL)" if dialect == "sqlite" else f"CAST({text} AS FLOAT8)"

    def literal(value: float) -> str:
        # DuckDB reads a plain literal as a decimal, which can round to another double.
        spelled = number_text(value)
        return f"{spelled}e0" if len(spelled) > 12 and "e" not in spelled else spelled

    missing = characteristic.bins[characteristic.missing_place]
    lines = [f"WHEN {cell} IS NULL OR {has_no_digit} THEN {missing.points}"]
    for bin in characteristic.bins:
        if bin.codes:
            lines.append(
                f"WHEN {number} IN ({', '.join(map(literal, bin.codes))}) THEN {bin.points}"
            )
    for cut, bin in zip(characteristic.cuts, characteristic.ranges, strict=False):
        lines.append(f"WHEN {number} < {literal(cut)} THEN {bin.points}")
    return [*lines, f"ELSE {characteristic.ranges[-1].points}"]


def _of_categories(characteristic: Characteristic, dialect: str) -> list[str]:
    text = f"COALESCE(CAST(t.{_name(characteristic.column)} AS TEXT), '')"
    # Tabs, line ends and no-break spaces cling to imported text, and `score` ignores them too.
    codes = ["32", "9", "10", "13", "160"]
    spaces = "||".join(f"CHR({code})" for code in codes)
    spaces = f"CHAR({','.join(codes)})" if dialect == "sqlite" else spaces
    cell = f"LOWER(TRIM({text}, {spaces}))"
    lines = [
        f"WHEN {cell} IN ({', '.join(_string(text, dialect) for text in texts)}) THEN {bin.points}"
        for bin, texts in zip(characteristic.bins, spellings_by_bin(characteristic), strict=True)
        if texts
    ]
    return [*lines, f"ELSE {characteristic.bins[characteristic.unseen_place].points}"]


def _name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _string(text: str, dialect: str) -> str:
    quoted = "'" + text.replace("'", "''") + "'"
    # This form means the same whatever standard_conforming_strings is.
    return (
        "E" + quoted.replace("\\", "\\\\") if dialect == "postgresql" and "\\" in text else quoted
    )
