"""Delimited text, as people and programs save it. `layout` judges the first lines, and pandas parses the rest."""

import io
import logging
import re
import warnings
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import islice
from typing import Any

import charset_normalizer
import numpy as np
import pandas as pd

from tightframe_cli.errors import InputError
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.io.formulas import restore
from tightframe_cli.io.readers.layout import SPACES, Hints, TextLayout, find_layouts, ragged, split
from tightframe_cli.io.spelling import MISSING
from tightframe_cli.io.table import Cells, Column, Request, Table

log = logging.getLogger(__name__)

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
HEAD_LINES, HEAD_BYTES = (20, 200), 2**20  # as many lines as these bytes hold, within these bounds
BYTES_PER_CELL = 32  # at the peak, as measured on a table of counts with 5,000 columns
EXACT_BYTES = 2**22  # a larger file gets pandas' default parser: twice as fast, but it reads only 17 digits

_EMPTY_ROW = re.compile(rb'\n(?!""\n)[ \t,;|"]*(?=\n)')  # pandas writes "" for a missing value that is alone
_COMMENT_LINE = re.compile(rb"\n#(?: [^\n]*)?(?=\n)")
_PADDED_INTEGER = re.compile(rb"0(?<![\w.:/-]0)\d+(?![\d:./-])")
_NETWORKX = re.compile(rb"[ \t,]\{('\w+': [^\n]*)?\}\n")  # an edge's attributes, as in {'weight': 2}
_ATTRIBUTES = re.compile(rb"\{(?:[^\n]*?'weight': (?:np\.\w+\()?([^,})\n]*))?[^\n]*\}(?=\n)")
_GEOEAS = re.compile(rb"[^\n]*[A-Za-z][^\n]*\n *(\d+)(?: +\d+)* *\n((?: *[A-Za-z][^\n]*\n)+)(?= *[-+.\d])")
_POINT_COUNT = re.compile(rb" *(\d+) *\n(?= *\S+ +\S+ +\S)")


@dataclass(frozen=True, eq=False)
class Text:
    """UTF-8 from `start` on, each line ending in a line feed, and what has been parsed of it."""

    data: bytes
    start: int = 0
    parsed: dict[Any, Any] = field(default_factory=dict)

    def stream(self) -> io.BytesIO:
        stream = io.BytesIO(self.data)
        stream.seek(self.start)
        return stream


def read_text(request: Request, stack: ExitStack) -> Table:
    source = request.source
    if source.name.lower().endswith(".gwt"):
        raise InputError(f"{source.name} is GeoDa's list of distances, which are no weights; give its points or a .gal")
    if "text" not in source.memo:
        source.memo["text"] = Text(_plain(_utf8(request)))
    return text_table(source.memo["text"], request)


def _utf8(request: Request) -> bytes:
    source, encoding = request.source, request.options.encoding
    require_memory(8 * source.path.stat().st_size, f"reading {source.name}", "save it as HDF5 or .npy")
    raw = source.path.read_bytes()
    if encoding:
        try:
            text = raw.decode(encoding)
        except (LookupError, UnicodeError) as error:
            raise InputError(f"{source.name} cannot be read with --encoding {encoding}: {error}") from None
    else:
        # The first encoding that decodes. Judged as prose, a table in UTF-8 is often thought likelier in cp1252.
        found = charset_normalizer.from_bytes(
            raw, steps=1, chunk_size=1, threshold=np.inf, cp_isolation=ENCODINGS, preemptive_behaviour=False
        ).best()
        text = str(found or "\0")
    if "\0" in text:
        raise InputError(f"{source.name} is in no format that tightframe reads; if it is text, give --encoding")
    if not encoding and found and found.encoding == "cp1252":
        log.info("Encoding: %s is read as Windows-1252; if its names look wrong, give --encoding", source.name)
    return text.removeprefix("\ufeff").removesuffix("\x1a").encode()


def _plain(data: bytes) -> bytes:
    """With line feeds, and with what GeoEAS and laser scanners put above a table made a header or a comment."""
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    data = data if data.endswith(b"\n") else data + b"\n"
    if (found := _GEOEAS.match(data)) and int(found[1]) == len(titles := found[2].splitlines()) > 1:
        return b" ".join(b'"%s"' % title.strip() for title in titles) + b"\n" + data[found.end() :]
    if (found := _POINT_COUNT.match(data)) and int(found[1]) == data.rstrip().count(b"\n"):
        return b"# " + data
    return data


def text_table(text: Text, request: Request, delimiter: str | None = None) -> Table:
    """Where a first row may be a header, or empty rows may be gaps, the other input's length decides."""
    if _NETWORKX.search(text.data, 0, 4096):
        text = Text(_ATTRIBUTES.sub(lambda found: found[1] or b"1", text.data))
        request = replace(request, purpose="edges")
    count = int(np.clip(text.data.count(b"\n", 0, HEAD_BYTES), *HEAD_LINES))
    layouts = find_layouts([line.decode()[:-1] for line in islice(text.stream(), count)], Hints(request), delimiter)
    choices = [(layout, body) for layout in layouts for body in _bodies(text, layout)]
    has_gaps = request.purpose == "estimate" and choices[1:] and choices[1][0] is layouts[0]  # in a result they are
    (layout, body), notes = choices[1 if has_gaps else 0], []
    if request.other and choices[1:] and not layout.has_ids and request.purpose != "edges":
        fitting = (each for each in choices if each[1].data.count(b"\n", each[1].start) == request.other.count)
        layout, body = next(fitting, choices[0])
    if layout is not layouts[0]:
        notes.append(f"the first row is read as {'names' if layout.header else 'data'}, which fits the other input")
    if any(layout.units[:1]) and layout.units[0][0].isalpha():
        notes.append(f"the row below the header ({', '.join(layout.units[:4])}) is taken for units, and left out")
    if (key := replace(layout, has_ids=False)) not in body.parsed:
        body.parsed[key] = _columns(body, layout, request)
    columns, index = body.parsed[key], None
    if not columns[0].name and len(columns) > 1:
        index, columns = columns[0] if (columns[0].as_written() != "").any() else None, columns[1:]
    table = Table(len(columns[0].read()), columns, index, named=layout.header is not None, decimal=layout.decimal)
    return replace(table, certain=len(choices) == 1, notes=tuple(notes))


def _bodies(text: Text, layout: TextLayout) -> list[Text]:
    """The rows without the empty ones; then, as those may be missing values, with the inner ones and with all."""
    if (key := (layout.start, layout.width)) not in text.parsed:
        data, start = text.data, sum(map(len, islice(text.stream(), layout.start)))
        if data.find(b"#", start) >= 0 or (start == 0 and _EMPTY_ROW.match(b"\n" + data[:HEAD_BYTES])):
            data, start = _COMMENT_LINE.sub(b"", b"\n" + data[start:]), 1
        text.parsed[key] = [Text(data, start)]
        if _EMPTY_ROW.search(data, max(0, start - 1)):
            body = re.sub(rb"\n *(?=\n)", b"", b"\n" + data[start:]) if layout.width > 1 else b"\n" + data[start:]
            inner = body[: body.index(b"\n", len(body.rstrip(b" \t,;|\n"))) + 1]
            text.parsed[key] = [Text(rows, 1) for rows in dict.fromkeys([_EMPTY_ROW.sub(b"", body), inner, body])]
    return list(text.parsed[key])


def _columns(body: Text, layout: TextLayout, request: Request) -> list[Column]:
    options, name = request.options, request.source.name
    if layout.width * BYTES_PER_CELL > 8 * len(body.stream().readline()):  # short cells cost more than their text
        require_memory(BYTES_PER_CELL * layout.width * body.data.count(b"\n"), f"reading {name}", "save it as HDF5")
    absent = {*MISSING, options.missing or ""} - {options.keep}
    many_zeros = rb"%s00000\d{12}" % re.escape(layout.decimal or ".").encode()  # they count among those 17 digits
    is_exact = len(body.data) < EXACT_BYTES or re.search(many_zeros, body.data)
    parse = partial(_parse, body, layout, name, float_precision="round_trip" if is_exact else None)
    frame = parse(na_values=absent, dtype=dict.fromkeys(layout.padded, object))
    if layout.delimiter == SPACES and frame[layout.width - 1].isna().any():
        for row, line in enumerate(map(bytes.decode, body.stream()), 1):  # nothing tells which cell a short row lacks
            if (count := len(split(line, SPACES) if '"' in line else line.split())) not in (0, layout.width):
                raise ragged(f"{name}: row {row} has {count} cells, and others have {layout.width}", SPACES)
    is_padded = cache(lambda: _PADDED_INTEGER.search(body.data, body.start))

    @cache
    def spelled(number: int) -> tuple[Any, Cells]:
        """Each cell's position among some cells, and those. A cell that recurs is tidied only once."""
        if frame[number].hasnans or pd.api.types.infer_dtype(series := frame[number]) != "string":
            series = parse(dtype=object, na_filter=False, usecols=[number])[number]
        codes, distinct = (..., series) if series[:1000].is_unique else pd.factorize(np.asarray(series))
        cells = map(str.strip, distinct.tolist())
        return codes, np.array(list(map(restore, cells) if b"'" in body.data else cells), dtype=object)

    def verbatim(number: int) -> Cells:
        if frame[number].dtype.kind == "i" and not is_padded():
            return np.asarray(frame[number])
        codes, cells = spelled(number)
        return np.asarray(cells[codes])

    def read(number: int) -> Cells:
        if frame[number].dtype.kind in "iuf":
            return np.asarray(frame[number])
        codes, cells = spelled(number)
        return np.asarray(np.where(pd.Series(cells).isin(absent), "", cells)[codes])

    titles = layout.header or [str(number + 1) for number in range(layout.width)]
    units = {number: unit.strip("()[]-") or None for number, unit in enumerate(layout.units)}
    return [  # an empty column without a name is only a trailing delimiter, unless columns go by number
        Column(restore(titles[n]), cache(partial(read, n)), cache(partial(verbatim, n)), unit=units.get(n))
        for n in range(layout.width)
        if n == 0 or (titles[n] if layout.header else n < layout.width - 1) or frame[n].notna().any()
    ]


def _parse(body: Text, layout: TextLayout, name: str, **how: Any) -> pd.DataFrame:
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                body.stream(),
                sep=r"\s+" if layout.delimiter == SPACES else layout.delimiter,
                names=range(layout.width),
                index_col=False,
                decimal="," if layout.decimal == "," != layout.delimiter else ".",
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,
                **how,
            )
    except pd.errors.ParserError as error:
        if found := re.search(r"in line (\d+), saw (\d+)", str(error)):
            problem = f"{name}: row {found[1]} has {found[2]} cells, and others have {layout.width}"
            raise ragged(problem, layout.delimiter) from None
        raise InputError(f"{name} is not a table: a quotation mark is never closed, or it is damaged") from None
