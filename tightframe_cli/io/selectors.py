"""What `FILE::selector` picks: a part of a file, some columns, or both, as in `obs/celltype`."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import numpy as np

from tightframe_cli.errors import InputError
from tightframe_cli.io.model import Source
from tightframe_cli.io.spelling import is_wordy
from tightframe_cli.io.table import Column, Contents, Request, Table, Unreadable
from tightframe_cli.names import edge_ends, plain

NUMERIC = ("geometry", "values")  # the purposes for which a part of nothing but text is no candidate
DEFAULTS = {  # the parts that are taken without a selector, by purpose
    "geometry": ("points", "adjacency", "edges"),
    "edges": ("edges", "edge_index"),
    "tree": ("tree", "linkage"),
    "values": ("values", "estimate"),
    "labels": ("labels", "estimate"),
    "truth": ("truth", "estimate"),
    "estimate": ("estimate",),
    "classes": ("estimate", "labels"),
}


@dataclass(frozen=True)
class Found:
    table: Table
    path: str  # of the part
    columns: str | None = None  # the rest of the selector

    def picked_by(self, selector: str | None) -> list[str]:
        """The names of the columns here that another input's selector picks."""
        rest = (selector or "").lstrip("/").removeprefix(f"{self.path}/")
        with suppress(InputError):
            titles = self.table.titles()
            return [titles[number] for number in pick(self.table, rest, self.path)]
        return []


def some(names: Iterable[object], most: int = 8) -> str:
    """A list for a message."""
    listed = [text if len(text) <= 60 else text[:57] + "..." for text in (" ".join(str(n).split()) for n in names)]
    return ", ".join(listed[:most]) + (f" and {len(listed) - most:,} more" if len(listed) > most else "")


def patterns_of(selector: str) -> list[str]:
    """The parts between commas; a name with a comma in it is put in double quotes."""
    parts = next(csv.reader([selector.replace("\n", " ")], skipinitialspace=True), [])
    return [part.strip() for part in parts if part.strip()]


def find(contents: Contents, request: Request) -> Found:
    """The table that the selector names or, without one, that the purpose calls for."""
    source, parts = request.source, contents.parts
    selector = (source.selector or "").lstrip("/")
    folder = selector and selector.rstrip("/") + "/"
    if not selector or (folder[:-1] not in parts and any(path.startswith(folder) for path in parts)):
        selector = _default(contents, request, folder)
    steps = selector.split("/")
    for length in range(len(steps), 0, -1):
        if len(paths := _same(list(parts), "/".join(steps[:length]))) == 1:
            path = list(parts)[paths[0]]
            table = _with_ids_beside(_open(contents, path, source), contents, path, request)
            return Found(table, path, "/".join(steps[length:]) or None)
    if "" in parts or len(parts) == 1:
        path = min(parts)
        if (table := _open(contents, path, source)).matrix is None or not path:
            return Found(table, path, selector)
    table = _with_ids_beside(_side_by_side(contents, selector, source), contents, selector, request)
    return Found(table, *selector.rpartition("/")[::2])


def opened(contents: Contents, folder: str = "") -> Iterator[tuple[str, Table | Unreadable]]:
    """Every part in a folder, or why it is no table."""
    for path in (path for path in contents.parts if f"{path}/".startswith(folder)):
        try:
            yield path, contents.parts[path]()
        except Unreadable as problem:
            yield path, problem


def _open(contents: Contents, path: str, source: Source) -> Table:
    try:
        return contents.parts[path]()
    except Unreadable as problem:
        raise InputError(f"{source.name}{'::' * bool(path)}{path} {problem}") from None


def _default(contents: Contents, request: Request, folder: str) -> str:
    source, purpose = request.source, request.purpose
    purpose = "classes" if request.classes and purpose == "estimate" else purpose
    if usual := next(
        (folder + name for name in DEFAULTS.get(purpose, (purpose,)) if folder + name in contents.parts), None
    ):
        return usual
    if not folder and (purpose in contents.defaults or "" in contents.parts):
        return contents.defaults.get(purpose, "")

    def is_candidate(part: Table | Unreadable) -> bool:
        if isinstance(part, Unreadable):
            return part.missed
        if part.matrix is None:
            usable = (c for c in part.columns if c.problem or purpose not in NUMERIC or not is_wordy(c.read()))
            return bool(part.geometry or any(usable) or edge_ends(part.titles()))
        return part.matrix.dtype.kind in "biuf" or purpose not in NUMERIC

    parts = dict(opened(contents, folder))
    candidates = [path for path, part in parts.items() if is_candidate(part) and path != folder + "ids"]
    if len(candidates or parts) == 1:
        return next(iter(candidates or parts))
    if not candidates:
        raise InputError(f"{source} holds no matrix or table; `tightframe info {source.name}` lists what it has")
    raise InputError(
        f"{source} holds several candidates for the {purpose}: {some(candidates)}; "
        f"select one, as in {source.name}::{candidates[0]}"
    )


def _side_by_side(contents: Contents, selector: str, source: Source) -> Table:
    """Vectors of one length in one folder are the columns of a table."""
    folder, slash, patterns = selector.rpartition("/")
    members = [path.removeprefix(folder + slash) for path in contents.parts if path.rpartition("/")[0] == folder]
    vectors: dict[str, Table] = {}
    for pattern in patterns_of(patterns):
        if not (matches := _matches(members, pattern)):
            places = [f"{source.name}::{place}" for place in _places_of(pattern, contents)]
            remedy = f"select {some(places)}" if places else f"it has {some(contents.parts)}"
            raise InputError(f"{source.name} has no {pattern!r}{f' in {folder}' * bool(folder)}; {remedy}")
        vectors |= {members[number]: _open(contents, folder + slash + members[number], source) for number in matches}
    first, *rest = list(vectors.values()) or [Table(0)]
    if not first.flat or not all(
        t.flat and t.length == first.length and np.all(t.rows.ids == first.rows.ids) for t in rest
    ):
        raise InputError(f"{source}: {some(vectors)} are not vectors over the same rows; select one of them")
    columns = [replace(table.split()[0], name=name, unit=table.unit) for name, table in vectors.items()]
    return Table(first.length, columns, first.index, geometry=first.geometry)


def _places_of(name: str, contents: Contents) -> Iterator[str]:
    """The selectors of the parts and the columns of this name."""
    for path, part in opened(contents):
        if _same([path.rpartition("/")[2]], name):
            yield path
        elif isinstance(part, Table) and not part.flat and not part.is_bare:
            yield from (f"{path}/{part.titles()[number]}" for number in _same(part.titles(), name))


def _with_ids_beside(table: Table, contents: Contents, path: str, request: Request) -> Table:
    """Arrays get their ids from the vector in their folder that --id names, or that is named `ids`."""
    folder, paths = path[: path.rfind("/") + 1], list(contents.parts)
    for name in filter(None, (request.options.id, None if table.index else "ids")):
        for number in _same(paths, folder + name)[:1]:
            ids = _open(contents, paths[number], request.source)
            fitted = table.turned() if table.matrix and table.is_bare and ids.length != table.length else table
            if ids.flat and ids.length == fitted.length:
                return replace(fitted, index=replace(ids.split()[0], name="id" if name == "ids" else name))
    return table


def pick(table: Table, selector: str, file: str) -> dict[int, bool]:
    """The positions of the columns that a selector picks, in its order, and whether it names each outright."""
    names, numbered = table.titles(), table.names is None if table.matrix else not table.named
    picked: dict[int, bool] = {}
    for pattern in [selector] if _same(names, selector) else patterns_of(selector):
        if len(same := _same(names, pattern)) > 1:
            raise InputError(f"{file} has {len(same)} columns named {pattern!r}; rename all but one")
        span = re.fullmatch(r"(\d+)-(\d+)", pattern) if numbered else None
        if span and span[1] in names and span[2] in names:
            same = list(range(names.index(span[1]), names.index(span[2]) + 1))
        if not (matches := same or _matches(names, pattern)):
            has = f"it has no header, so select by number, 1 to {names[-1]}" if numbered else f"it has {some(names)}"
            raise InputError(f"{file} has no column {pattern!r}; {has}")
        picked |= {number: bool(same) or picked.get(number, False) for number in matches}
    if not picked:
        raise InputError(f"{file}::{selector} selects no column; it has {some(names)}")
    return picked


def named(columns: Sequence[Column], name: str | None) -> Column | None:
    """The first column of this name, in any letter case."""
    return next((columns[n] for n in _same([column.name for column in columns], name)), None) if name else None


def _same(names: Sequence[str], name: str) -> list[int]:
    exact = [number for number, other in enumerate(names) if other == name]
    return exact or [number for number, other in enumerate(names) if plain(other) == plain(name)]


def _matches(names: Sequence[str], pattern: str) -> list[int]:
    """Brackets are first taken as they are, since units stand in them, and then as a set of characters."""
    globs = (plain(pattern).replace("[", "[[]"), plain(pattern))
    found = ([number for number, name in enumerate(names) if fnmatchcase(plain(name), glob)] for glob in globs)
    return _same(names, pattern) or next(filter(None, found), [])
