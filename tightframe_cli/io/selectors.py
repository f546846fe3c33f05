"""What `FILE::selector` picks: a member of a group, some columns, or both, as in `obs/celltype`."""

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from tightframe_cli.errors import InputError
from tightframe_cli.io.items import Column, Group, Item, Matrix, Purpose, Table, Unreadable
from tightframe_cli.io.model import Source
from tightframe_cli.io.names import plain

DEFAULTS: dict[Purpose, tuple[str, ...]] = {
    "geometry": ("points", "adjacency", "edges"),
    "edges": ("edges", "edge_index"),
    "tree": ("tree", "linkage"),
    "values": ("values", "estimate"),
    "labels": ("labels", "estimate"),
    "truth": ("truth", "estimate"),
    "estimate": ("estimate",),
    "classes": ("estimate", "labels"),
}
LISTED = 8


@dataclass(frozen=True)
class Found:
    item: Matrix | Table
    path: str  # in the file
    columns: str | None = None  # the rest of the selector
    parent: Group | None = None

    def table(self) -> Table:
        return self.item.table() if isinstance(self.item, Matrix) else self.item


def some(names: Iterable[object], most: int = LISTED) -> str:
    """A list for a message."""
    listed = [
        text if len(text) <= 60 else text[:57] + "..." for text in (" ".join(str(name).split()) for name in names)
    ]
    return ", ".join(listed[:most]) + (f" and {len(listed) - most:,} more" if len(listed) > most else "")


def patterns_of(selector: str) -> list[str]:
    """The parts between commas; a name with a comma in it is put in double quotes."""
    parts = next(csv.reader([selector.replace("\n", " ")], skipinitialspace=True), [])
    return [part.strip() for part in parts if part.strip()]


def find(root: Item, source: Source, purpose: Purpose) -> Found:
    """The matrix or table that the selector names or, without one, that the purpose calls for."""
    item, path, rest = root, "", source.selector or ""
    parent: Group | None = None
    while isinstance(item, Group):
        rest = rest.lstrip("/") or _default(item, source, path, purpose)
        first, _, tail = rest.partition("/")
        matches = [first] if first in item.members else [name for name in item.members if plain(name) == plain(first)]
        if len(matches) != 1:
            return Found(_vectors(item, rest, source, path), path, rest, item)
        parent = item
        item, path, rest = parent.members[matches[0]](), f"{path}/{matches[0]}".lstrip("/"), tail
    if isinstance(item, Unreadable):
        raise InputError(f"{source.name}{'::' if path else ''}{path} {item.problem}")
    return Found(item, path, rest or None, parent)


def _default(group: Group, source: Source, path: str, purpose: Purpose) -> str:
    if usual := next((name for name in DEFAULTS[purpose] if name in group.members), group.defaults.get(purpose)):
        return usual
    items = dict(group.walk())
    candidates = [name for name, item in items.items() if _is_candidate(item, purpose) and name != "ids"]
    if len(candidates or items) == 1:
        return next(iter(candidates or items))
    prefix = f"{path}/" if path else ""
    if not candidates:
        raise InputError(f"{source} holds no matrix or table; `tightframe info {source.name}` lists what it has")
    raise InputError(
        f"{source} holds several candidates for the {purpose}: {some(prefix + name for name in candidates)}; "
        f"select one, as in {source.name}::{prefix}{candidates[0]}"
    )


def _is_candidate(item: Matrix | Table | Unreadable, purpose: Purpose) -> bool:
    if isinstance(item, Matrix):
        return item.store.dtype.kind in "biuf" or purpose not in ("geometry", "values")
    return item.missed if isinstance(item, Unreadable) else bool(item.columns)


def _vectors(group: Group, selector: str, source: Source, path: str) -> Table:
    """Vectors of one length that lie side by side in a group are the columns of a table."""
    members = list(group.members)
    for pattern in patterns_of(selector):
        if not _matches(members, pattern):
            deeper = _paths_to(group, pattern, f"{path}/" if path else "")
            has = f"select {some(f'{source.name}::{each}' for each in deeper)}" if deeper else f"it has {some(members)}"
            raise InputError(f"{source.name} has no {pattern!r}{f' in {path}' if path else ''}; {has}")
    chosen = {members[number] for pattern in patterns_of(selector) for number in _matches(members, pattern)}
    table = group.vectors(chosen.__contains__)
    if len(table.columns) < len(chosen) or len({column.length for column in table.columns}) != 1:
        raise InputError(f"{source}: {some(sorted(chosen))} are not vectors of one length; select one of them")
    return table


def _paths_to(group: Group, name: str, prefix: str) -> list[str]:
    """The selectors of the matrices and columns of this name, anywhere in the group."""
    paths = []
    for path, item in group.walk(prefix):
        titles = [column.name for column in item.columns] if isinstance(item, Table) else []
        titles = list(item.names()) if isinstance(item, Matrix) and item.names else titles
        paths += (
            [path] if _same([path.rpartition("/")[2]], name) else [f"{path}/{titles[n]}" for n in _same(titles, name)]
        )
    return paths


def pick(table: Table, selector: str, source: Source) -> tuple[list[Column], list[Column]]:
    """The columns that a selector picks, in its order, and those of them that it names outright."""
    names = [column.name for column in table.columns]
    picked: dict[int, bool] = {}
    for pattern in [selector] if _same(names, selector) else patterns_of(selector):
        if len(same := _same(names, pattern)) > 1:
            raise InputError(f"{source.name} has {len(same)} columns named {pattern!r}; rename all but one")
        span = None if same or table.named else re.fullmatch(r"(\d+)-(\d+)", pattern)
        if span and span[1] in names and span[2] in names:
            same = list(range(names.index(span[1]), names.index(span[2]) + 1))
        if not (matches := same or _matches(names, pattern)):
            has = f"it has {some(names)}" if table.named else f"it has no header, so select by number, 1 to {names[-1]}"
            raise InputError(f"{source.name} has no column {pattern!r}; {has}")
        picked |= {number: bool(same) or picked.get(number, False) for number in matches}
    if not picked:
        raise InputError(f"{source} selects no column; it has {some(names)}")
    return [table.columns[number] for number in picked], [table.columns[number] for number in picked if picked[number]]


def named(columns: Sequence[Column], name: str) -> Column | None:
    """The first column of this name, in any letter case."""
    return next((columns[number] for number in _same([column.name for column in columns], name)), None)


def _same(names: Sequence[str], name: str) -> list[int]:
    exact = [number for number, other in enumerate(names) if other == name]
    return exact or [number for number, other in enumerate(names) if plain(other) == plain(name)]


def _matches(names: Sequence[str], pattern: str) -> list[int]:
    """Brackets are first taken as they are, since units stand in them, and then as a set of characters."""
    globs = (plain(pattern).replace("[", "[[]"), plain(pattern))
    found = ([number for number, name in enumerate(names) if fnmatchcase(plain(name), glob)] for glob in globs)
    return _same(names, pattern) or next(filter(None, found), [])
