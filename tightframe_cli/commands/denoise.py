"""The `denoise` command, from files to a file."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace

import numpy as np

from tightframe_cli.api.job import DenoisingJob
from tightframe_cli.api.preparation import prepare_job
from tightframe_cli.api.stages import describe_options
from tightframe_cli.arrays import Floats
from tightframe_cli.commands.columns import open_job, write_columns
from tightframe_cli.commands.inputs import result_header
from tightframe_cli.commands.readings import Readings, open_readings
from tightframe_cli.commands.summary import DenoiseSummary
from tightframe_cli.errors import InputError
from tightframe_cli.fingerprints import column_digests
from tightframe_cli.io import hdf5
from tightframe_cli.io.model import ResultBlock, ResultHeader, Source
from tightframe_cli.io.options import Format, GeometryOptions, JobOptions
from tightframe_cli.io.results import output_format
from tightframe_cli.io.store import own_result
from tightframe_cli.options import EstimatorOptions, Method, Noise, SideFiles

log = logging.getLogger(__name__)

STORED = {field.name for field in fields(ResultBlock)}
SHOWN_WITH = {  # the further columns that a table gets for each option
    "despike": ("outliers",),
    "exposure": ("rate",),
    **dict.fromkeys(("errors", "at", "grid"), ("error", "lower", "upper")),
}


def denoise_files(
    geometry: str,
    values: str | None,
    options: GeometryOptions,
    asked: EstimatorOptions,
    files: SideFiles,
    job: JobOptions,
) -> None:
    is_hdf5 = output_format(job.output, job.format) == Format.H5
    if asked.keep_coefficients and not is_hdf5:
        raise InputError("--keep-coefficients needs an HDF5 result; give -o FILE.h5")
    if options.frame.store_matrices:
        log.warning("denoise stores no matrices, so --store-matrices only selects the exact engine; see build-frame")
    with open_job(job) as workers, open_readings(job.output, geometry, values, options, asked, files) as readings:
        work = prepare_job(readings.builder, readings.values, asked, readings.side)
        resolved = {field.name: work.options[field.name] for field in fields(asked) if field.name in work.options}
        summary = DenoiseSummary(len(work.placement.rows), EstimatorOptions(**resolved))
        header = _header(readings, work)

        def compute(own: range) -> Iterator[ResultBlock]:
            with _kept_coefficients(readings.source, work, readings.builder.source) as kept:
                for block, found in work.results(own, workers, kept):
                    summary.add(block, found)
                    yield ResultBlock(
                        **{name: array for name, array in vars(found).items() if name in STORED},
                        values=block if asked.keep_coefficients else None,
                        filled=None if work.places or not is_hdf5 else np.isnan(block),
                        digests=column_digests(block) if is_hdf5 else None,
                    )

        write_columns(header, compute, readings.source, job, options.reading)
    shown = {name: value for name, value in resolved.items() if name not in ("sigma", "noise")}  # the summary has these
    log.info("Method: %s", describe_options(shown).removeprefix("method "))
    summary.report()


def _header(readings: Readings, work: DenoisingJob) -> ResultHeader:
    header = replace(
        result_header(readings.builder, readings.columns, work.options, work.fingerprint), shown=_shown(work)
    )
    return replace(header, rows=work.places.rows, places=work.places, grid=work.grid) if work.places else header


def _shown(work: DenoisingJob) -> tuple[str, ...]:
    shown = dict.fromkeys(name for option, names in SHOWN_WITH.items() if option in work.options for name in names)
    if work.places:
        shown.pop("outliers", None)  # they are readings, and the rows are places
    return (*shown, "rate_error") if {"rate", "error"} <= shown.keys() else tuple(shown)


@contextmanager
def _kept_coefficients(
    source: Source, work: DenoisingJob, geometry: object
) -> Iterator[Callable[[slice], Floats | None]]:
    """A reader of the coefficients that VALUES holds, if it is a result that kept some and the method can use them."""
    if source.selector is None and hdf5.own_format(source) == own_result.FORMAT:
        with own_result.open_result(source) as (header, read):
            if header.options.get("keep-coefficients"):
                if header.frame_fingerprint != work.fingerprint:
                    raise InputError(
                        f"the coefficients in {source} belong to another frame than {geometry} gives with these "
                        f"options; use that frame, or take only the values with {source}::values"
                    )
                alike = (header.options["noise"] == Noise.POISSON) == (work.options["noise"] == Noise.POISSON)
                if alike and work.options["method"] in (Method.FRAME, Method.HAAR):
                    log.info("Reused: the coefficients in %s", source)
                    yield lambda block: read(block, ["coefficients"]).coefficients
                    return
    yield lambda _: None
