"""Rule files to a `Config`: comments, conditions and includes."""

import re
from collections.abc import Sequence
from glob import glob
from pathlib import Path

from deciban.errors import DecibanError

from .config import Config, Place, Problem, Unsupported
from .directives import apply
from .paths import files_of
from .plugins import DEFAULT_PLUGINS, holds

MAX_FILE_BYTES = 64 << 20
MAX_INCLUDE_DEPTH = 20
_COMMENT = re.compile(r"(?<!\\)#.*")
_LINE = re.compile(r"(\S+)\s*(.*)", re.ASCII)
_CONDITIONS = frozenset({"if", "ifplugin", "else", "endif"})
_SPACE = " \t\r\f\v"


def read(rules: Sequence[str], site_rules: Sequence[str], site_lines: Sequence[str] = ()) -> Config:
    """Every .pre file is read first, then `rules`, `site_rules` and `site_lines`."""
    config = Config()
    files = [
        (path, Place(str(path), 0, source, source >= len(rules)))
        for source, name in enumerate([*rules, *site_rules])
        for path in files_of(name)
    ]
    for path, place in files:
        if path.suffix == ".pre":
            _read_file(path, place, config, ())
    # Only a whole set of .pre files, which must load Check, says which plugins are off.
    if "Check" not in config.plugins:
        config.plugins |= DEFAULT_PLUGINS
        config.lists["enable_compat"].append("welcomelist_blocklist")
    for path, place in files:
        if path.suffix != ".pre":
            _read_file(path, place, config, ())
    text = "\n".join(site_lines).encode(errors="surrogateescape").decode("latin-1")
    _read_text(text, Place("(command line)", 0, len(rules) + len(site_rules), True), config, ())
    return config


def _read_file(path: Path, place: Place, config: Config, parents: tuple[Path, ...]) -> None:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise DecibanError(f"Cannot read the rule file {path}: {error.strerror}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise DecibanError(f"The rule file {path} is over {MAX_FILE_BYTES >> 20} MB.")
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        data = data.decode("utf-16", "replace").encode()
    text = data.removeprefix(b"\xef\xbb\xbf").decode("latin-1")
    _read_text(text, place._replace(file=str(path)), config, (*parents, path.resolve()))


def _read_text(text: str, start: Place, config: Config, parents: tuple[Path, ...]) -> None:
    conditions: list[tuple[bool, Place]] = []
    active = True
    for number, line in enumerate(text.split("\n"), start=1):
        if "#" in line:
            line = _COMMENT.sub("", line).replace("\\#", "#")
        found = _LINE.match(line.strip(_SPACE))
        if not found:
            continue
        key, value = found[1].lower().replace("-", "_"), found[2]
        if not active and key not in _CONDITIONS:
            continue
        place = Place(start.file, number, start.source, start.site)
        try:
            if key in _CONDITIONS:
                try:
                    _branch(key, value, place, conditions, config)
                finally:
                    active = all(taken for taken, _ in conditions)
            elif key == "include":
                _include(value, place, config, parents)
            else:
                apply(config, key, value, place)
        except (ValueError, DecibanError, Unsupported) as error:
            is_error = not isinstance(error, Unsupported)
            name = " ".join([key[:40], *value[:100].split()[:1]])
            config.problems.append(Problem(place, name, str(error), is_error))
    config.problems += [Problem(place, "if", "there is no endif") for _, place in conditions]


def _branch(
    key: str, value: str, place: Place, conditions: list[tuple[bool, Place]], config: Config
) -> None:
    if key in ("if", "ifplugin"):
        conditions.append((False, place))  # stays so if the condition is faulty
        conditions[-1] = holds(value if key == "if" else f"plugin({value})", config), place
    elif not conditions:
        raise ValueError("there is no if before it")
    else:
        taken, opened = conditions.pop()
        if key == "else":
            conditions.append((not taken, opened))


def _include(name: str, place: Place, config: Config, parents: tuple[Path, ...]) -> None:
    target = Path(place.file).parent / Path(name).expanduser()
    for path in map(Path, sorted(glob(str(target)))) if "*" in name else [target]:
        if path.resolve() in parents or len(parents) > MAX_INCLUDE_DEPTH:
            raise ValueError(f"{path} includes itself, or is over {MAX_INCLUDE_DEPTH} files deep")
        _read_file(path, place, config, parents)
