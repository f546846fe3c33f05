"""Delimited text, as people and programs save it. `layout` judges the first lines, and pandas parses the rest."""

import io
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from itertools import islice
from typing import Any

import charset_normalizer
import numpy as np
import pandas as pd

from tightframe_cli.errors import InputError
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.io.formulas import restore
from tightframe_cli.io.items import Cells, Column, Table
from tightframe_cli.io.model import Source
from tightframe_cli.io.readers.layout import SPACES, Hints, Layout, find_layouts, split
from tightframe_cli.io.spelling import MISSING

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
HEAD_LINES, HEAD_BYTES = (20, 200), 2**20  # as many lines as these bytes hold, within these bounds
EXACT_BYTES = 2**22  # a larger file gets pandas' default parser: twice as fast, and off in the 16th digit

_EMPTY_ROW = re.compile(rb'\n(?!""\n)[ \t,;|"]*(?=\n)')  # pandas writes "" for a missing value that is alone
_BLANK_LINE = re.compile(rb"\n *(?=\n)")
_COMMENT_LINE = re.compile(rb"\n#(?: [^\n]*)?(?=\n)")
_ODD_INTEGER = re.compile(rb"0(?<![\d.]0)\d")
_NETWORKX = re.compile(rb"[ \t,]\{('\w+': [^\n]*)?\}\n")  # an edge's attributes, as in {'weight': 2}
_ATTRIBUTES = re.compile(rb"\{(?:[^\n]*?'weight': (?:np\.\w+\()?([^,})\n]*))?[^\n]*\}(?=\n)")


@dataclass(frozen=True, eq=False)
class Lines:
    """UTF-8 from `start` on, each line ending in a line feed. It is neither copied nor hashed, which takes long."""

    data: bytes
    start: int = 0

    def stream(self) -> io.BytesIO:
        stream = io.BytesIO(self.data)
        stream.seek(self.start)
        return stream


def open_text(source: Source, hints: Hints, encoding: str | None) -> Table:
    """The likeliest reading of a text file, with the others that it allows."""
    status = source.path.stat()
    text = _utf8(replace(source, selector=None), (status.st_mtime_ns, status.st_size), encoding)
    if _NETWORKX.search(text.data, 0, 4096):
        text, hints = Lines(_ATTRIBUTES.sub(lambda found: found[1] or b"1", text.data)), replace(hints, purpose="edges")
    count = int(np.clip(text.data.count(b"\n", 0, HEAD_BYTES), *HEAD_LINES))
    head = [line.decode()[:-1] for line in islice(text.stream(), count)]
    readings = []
    for number, layout in enumerate(find_layouts(head, hints, source.name)):
        first = "names" if layout.header else "data"
        warning = f"{source.name}: the first row is read as {first}, which fits the other input" if number else None
        bodies = _bodies(text, layout.start, layout.width)
        bodies = (
            bodies[:1] if hints.purpose in ("geometry", "edges", "tree") else (*bodies[1:2], bodies[0], *bodies[2:])
        )
        doubt = "its empty rows may be missing values or nothing; write NA for a missing value, and delete the others"
        notes = {"warning": warning, "doubt": doubt if len(bodies) > 1 else None}
        readings += [partial(_table, body, layout, hints.missing, source.name, **notes) for body in bodies]
    return replace(readings[0](), alternatives=readings[1:])


def forget() -> None:
    """Free the text and tables that are kept because one file often holds both the points and the values."""
    for kept in (_utf8, _bodies, _parsed):
        kept.cache_clear()


@lru_cache(maxsize=2)
def _utf8(source: Source, version: tuple[int, int], encoding: str | None) -> Lines:
    require_memory(8 * version[1], f"reading {source.name}", "save it as HDF5 or .npy")
    raw = source.path.read_bytes()
    if encoding:
        try:
            text = raw.decode(encoding)
        except (LookupError, UnicodeError) as error:
            raise InputError(f"{source.name} cannot be read with --encoding {encoding}: {error}") from None
    else:
        matches = charset_normalizer.from_bytes(raw, cp_isolation=ENCODINGS, threshold=1)
        text = str(min(matches, key=lambda match: match.encoding == "cp1252", default="\0"))  # it fits nearly any bytes
    if "\0" in text:
        raise InputError(f"{source.name} is damaged, or in no format that tightframe reads; if text, give --encoding")
    data = text.removeprefix("\ufeff").removesuffix("\x1a").encode()
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return Lines(data if data.endswith(b"\n") else data + b"\n")


@lru_cache(maxsize=2)
def _bodies(text: Lines, skipped: int, width: int) -> tuple[Lines, ...]:
    """The rows without the empty ones; then, as those may be missing values, with the inner ones and with all."""
    data, start = text.data, sum(map(len, islice(text.stream(), skipped)))
    if data.find(b"#", start) >= 0 or (start == 0 and _EMPTY_ROW.match(b"\n" + data[:HEAD_BYTES])):
        data, start = _COMMENT_LINE.sub(b"", b"\n" + data[start:]), 1
    if not _EMPTY_ROW.search(data, max(0, start - 1)):
        return (Lines(data, start),)
    body = b"\n" + data[start:]
    without = _EMPTY_ROW.sub(b"", body)
    if width > 1:
        body = _BLANK_LINE.sub(b"", body)
    end = body.index(b"\n", len(body.rstrip(b" \t,;|\n"))) + 1
    return (Lines(without, 1),) if body == without else tuple(Lines(lines, 1) for lines in (without, body[:end], body))


@lru_cache(maxsize=2)
def _parsed(body: Lines, layout: Layout, missing: str | None, name: str) -> list[Column]:
    absent = [*MISSING, *([missing] if missing else [])]
    frame = _parse(body, layout, name, na_values=absent, dtype=dict.fromkeys(layout.padded, object))
    if layout.delimiter == SPACES and frame[layout.width - 1].isna().any():
        _refuse_short_rows(body, layout, name)

    @cache
    def verbatim(number: int) -> Cells:
        series = frame[number]
        if series.dtype.kind == "i" and not _ODD_INTEGER.search(body.data, body.start):
            return np.asarray(series)
        if series.hasnans or pd.api.types.infer_dtype(series) != "string":
            series = _parse(body, layout, name, dtype=object, na_filter=False, usecols=[number])[number]
        cells = list(map(str.strip, series.tolist()))
        return np.array(list(map(restore, cells)) if b"'" in body.data else cells, dtype=object)

    @cache
    def read(number: int) -> Cells:
        if frame[number].dtype.kind in "iuf":
            return np.asarray(frame[number])
        return np.where(pd.Series(cells := verbatim(number)).isin(absent), "", cells)

    names = layout.header or [str(number + 1) for number in range(layout.width)]
    return [
        Column(restore(names[number]), len(frame), partial(read, number), partial(verbatim, number))
        for number in range(layout.width)
        if (layout.header and names[number]) or number == 0 or frame[number].notna().any() or _is_gap(number, layout)
    ]


def _is_gap(number: int, layout: Layout) -> bool:
    """Whether an empty column without a name holds a place, unlike one that a trailing delimiter makes."""
    return layout.header is None and number < layout.width - 1


def _table(body: Lines, layout: Layout, missing: str | None, name: str, **notes: Any) -> Table:
    columns: Sequence[Column] = _parsed(body, layout, missing, name)
    index = None
    if not columns[0].name and len(columns) > 1:
        index, *columns = columns
        index = index if (index.as_written() != "").any() else None
    return Table(columns, index, named=layout.header is not None, decimal=layout.decimal, **notes)


def _parse(body: Lines, layout: Layout, name: str, **how: Any) -> pd.DataFrame:
    comma = layout.decimal == "," and layout.delimiter != ","
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                body.stream(),
                sep=r"\s+" if layout.delimiter == SPACES else layout.delimiter,
                names=range(layout.width),
                index_col=False,
                decimal="," if comma else ".",
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,
                float_precision="round_trip" if len(body.data) < EXACT_BYTES else None,
                **how,
            )
    except pd.errors.ParserError as error:
        if found := re.search(r"in line (\d+), saw (\d+)", str(error)):
            raise _ragged(name, int(found[1]), int(found[2]), layout) from None
        raise InputError(f"{name} is not a table: a quotation mark is never closed, or it is damaged") from None


def _refuse_short_rows(body: Lines, layout: Layout, name: str) -> None:
    """With spaces between the cells, nothing tells which cell a short row lacks."""
    for row, line in enumerate(map(bytes.decode, body.stream()), 1):
        if (count := len(split(line, SPACES) if '"' in line else line.split())) not in (0, layout.width):
            raise _ragged(name, row, count, layout)


def _ragged(name: str, row: int, count: int, layout: Layout) -> InputError:
    return InputError(
        f"{name}: row {row} has {count} cells, and others have {layout.width}; "
        "write NA for a missing value, and put quotes around cells that contain the delimiter"
    )
