"""The inputs of `denoise` and `validate`, opened and joined."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from tightframe_cli.api.job import Values
from tightframe_cli.api.side_inputs import SideInputs
from tightframe_cli.api.stages import Builder
from tightframe_cli.arrays import Floats
from tightframe_cli.commands.inputs import open_geometry, open_sources
from tightframe_cli.io.inputs import describe_match, match_rows, open_columns, read_geometry
from tightframe_cli.io.model import Columns, Source
from tightframe_cli.io.options import GeometryOptions
from tightframe_cli.options import EstimatorOptions, SideFiles

log = logging.getLogger(__name__)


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
    with (
        open_geometry(output, options, geometry, values or geometry) as (builder, [source]),
        open_columns(source, "values", options.reading, builder.rows) as unmatched,
    ):
        columns, positions = match_rows(builder.rows, unmatched)
        match = describe_match(builder.rows, unmatched)
        log.info("Read: %s signal(s) on %s rows, %s", f"{columns.count:,}", f"{columns.rows.count:,}", match)

        def beside(text: object, rows=builder.rows) -> Floats | None:
            if not isinstance(text, str):
                return None
            with open_sources(output, text) as [file], open_columns(file, "values", options.reading, rows) as table:
                table, where = match_rows(rows, table)
                return table.read(slice(0, table.count))[where]

        at = None
        if files.at:
            with open_sources(output, files.at) as [file]:
                at = read_geometry(file, options.reading, None)
        exposure = beside(files.exposure)
        side = SideInputs(
            beside(asked.sigma),
            None if exposure is None else exposure[:, 0],
            beside(files.covariates),
            at,
            at and beside(files.at_covariates, at.rows),
        )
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
