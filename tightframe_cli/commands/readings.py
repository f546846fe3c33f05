"""The inputs of `denoise` and `validate`, opened and joined."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

import numpy as np

from tightframe_cli.api.job import Values
from tightframe_cli.api.side_inputs import SideInputs
from tightframe_cli.api.stages import Builder
from tightframe_cli.arrays import Indices
from tightframe_cli.commands.inputs import open_geometry
from tightframe_cli.commands.sides import covariates_like, read_beside, read_exposure, read_places, read_sigma
from tightframe_cli.errors import InputError
from tightframe_cli.geometry import Stage
from tightframe_cli.io.inputs import describe_match, match_rows, open_columns
from tightframe_cli.io.model import Columns, Source
from tightframe_cli.io.options import GeometryOptions, InputOptions
from tightframe_cli.io.readers.registry import format_of, open_contents
from tightframe_cli.io.selectors import find
from tightframe_cli.io.sources import open_source
from tightframe_cli.io.table import Request
from tightframe_cli.options import EstimatorOptions, SideFiles

log = logging.getLogger(__name__)

SIDE_FILES = ("exposure", "covariates", "at", "at_covariates")


@dataclass(frozen=True)
class Readings:
    builder: Builder
    source: Source  # of the values
    columns: Columns
    values: Values
    side: SideInputs


@contextmanager
def open_readings(
    output: str, geometry: str, values: str | None, options: GeometryOptions, asked: EstimatorOptions, files: SideFiles
) -> Iterator[Readings]:
    reading = options.reading
    named = {"sigma": asked.sigma, **{name: getattr(files, name) for name in SIDE_FILES}}
    texts = {name: text for name, text in named.items() if isinstance(text, str)}
    with ExitStack() as stack:
        opened = open_geometry(output, options, geometry, values or _own_values(geometry), *texts.values())
        builder, (source, *others) = stack.enter_context(opened)
        unmatched = stack.enter_context(open_columns(source, "values", reading, builder.rows))
        columns, positions = match_rows(builder.rows, unmatched)
        match = describe_match(builder.rows, unmatched)
        log.info("Read: %s signal(s) on %s rows, %s", f"{columns.count:,}", f"{columns.rows.count:,}", match)
        _refuse_own_coordinates(builder, columns, positions)
        side = _side_inputs(dict(zip(texts, others, strict=True)), reading, builder, columns, positions)
        table = Values(
            columns.rows.count,
            columns.count,
            columns.read,
            positions,
            source,
            columns.names,
            columns.times,
            columns.sparse,
            columns.depth,
        )
        yield Readings(builder, source, columns, table, side)


def _own_values(geometry: str) -> str:
    """Where VALUES is left out, the geometry's file, if that is AnnData."""
    name = geometry if os.path.exists(geometry) else geometry.partition("::")[0]
    if os.path.isfile(name) or os.path.isdir(name):
        with open_source(name) as source:
            if format_of(source) != "anndata":
                raise InputError(f"VALUES is missing, and only AnnData can do without; to use {name}, name it twice")
    return name


def _refuse_own_coordinates(builder: Builder, columns: Columns, positions: Indices) -> None:
    """Neighbours that were chosen by a value are alike in its noise too, so none of that noise is seen."""
    content = builder.content
    if isinstance(content, Stage):
        points = content.places().points if content.graph.options else None
    else:
        points = content.points if content.adjacency is None or builder.options.graph.given() else None
    if points is None or points.shape[1] > 3 or columns.count > 16 or len(points) < 10:
        return
    values = columns.read(slice(None))
    shared = [any(np.array_equal(column[positions[:99]], axis[:99]) for column in values.T) for axis in points.T]
    if all(shared):
        raise InputError(
            f"the values in {columns.origin} are the points' own coordinates, whose noise cannot be told from the "
            "points; select other columns for each, as in FILE::x,y FILE::z, or give a mesh or an edge list"
        )
    if any(shared):
        log.warning("%s: a value is also a coordinate, which hides its noise; leave it out of GEOMETRY", columns.origin)


def _side_inputs(
    files: dict[str, Source], reading: InputOptions, builder: Builder, columns: Columns, positions: Indices
) -> SideInputs:
    """They are joined with the values, which may have ids where the geometry has none."""
    side, known, rows = SideInputs(), None, columns.rows
    if source := files.get("sigma"):
        side = replace(side, sigma=read_sigma(source, reading, columns)[positions])
    if source := files.get("exposure"):
        side = replace(side, exposure=read_exposure(source, reading, rows)[positions])
    if source := files.get("covariates"):
        known = read_beside(source, "covariates", reading, rows)
        side = replace(side, covariates=known.read(slice(None))[positions])
    if source := files.get("at"):
        geometry = builder.content.places() if isinstance(builder.content, Stage) else builder.content
        side = replace(side, at=read_places(source, reading, geometry))
    if source := files.get("at_covariates") or _covariates_in(files.get("at"), known):
        found = read_beside(source, "covariates", replace(reading, id=None), side.at.rows if side.at else None)
        side = replace(side, at_covariates=covariates_like(found, known))
    return side


def _covariates_in(places: Source | None, known: Columns | None) -> Source | None:
    """Without --at-covariates, the columns of the same names in the file of --at, if it has them."""
    if places is None or known is None or known.names is None:
        return None
    columns = ",".join(dict.fromkeys(f'"{name.partition("=")[0]}"' for name in known.names))
    request = Request(places, "geometry", InputOptions())
    with open_contents(request) as contents:
        found = find(contents, request)
        return replace(places, selector=f"{found.path}/{columns}") if found.picked_by(columns) else None
