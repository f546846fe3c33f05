"""The `denoise` command, from files to a file."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from tightframe_cli.api.stages import Builder, describe_options, frames_asked
from tightframe_cli.arrays import Floats
from tightframe_cli.commands.columns import ColumnJob, Placement, open_job
from tightframe_cli.commands.inputs import open_geometry
from tightframe_cli.commands.summary import DenoiseSummary
from tightframe_cli.denoising.denoise import Denoiser, prepare_denoiser
from tightframe_cli.denoising.methods import EIGEN_METHODS, FRAME_OF, with_defaults
from tightframe_cli.denoising.paper.baselines import refuse_if_too_large
from tightframe_cli.errors import InputError
from tightframe_cli.fingerprints import column_digests
from tightframe_cli.geometry import Stage
from tightframe_cli.io import hdf5
from tightframe_cli.io.inputs import describe_match, match_rows, open_columns
from tightframe_cli.io.model import Columns, ResultBlock, Source
from tightframe_cli.io.options import Format, GeometryOptions, JobOptions
from tightframe_cli.io.results import output_format
from tightframe_cli.io.store import own_result
from tightframe_cli.options import EstimatorOptions, FrameKind, Method, Noise

log = logging.getLogger(__name__)

WIDEST_BLOCK = 16
BLOCK_VALUES = 2**20


@dataclass(frozen=True)
class DenoiseBlock:
    """All that a worker needs to denoise a block of columns."""

    denoiser: Denoiser
    placement: Placement
    by_vertex: bool  # whether the frame has an atom per band and vertex, which a file stores by row

    def __call__(self, block: tuple[Floats, Floats | None]) -> ResultBlock:
        values, kept = block
        width = values.shape[1]
        if kept is not None and self.by_vertex:
            kept = self.placement.to_vertices(kept, axis=1).reshape(-1, width)
        found = self.denoiser(self.placement.to_vertices(values), kept)
        kept = found.coefficients
        if kept is not None and self.by_vertex:
            kept = np.array([self.placement.to_rows(band, 0) for band in kept.reshape(-1, len(found.estimate), width)])
        return ResultBlock(
            self.placement.to_rows(found.estimate, values),
            found.sigma,
            found.risk,
            coefficients=kept,
            values=None if kept is None else values,
            digests=column_digests(values),
        )


def denoise_files(
    geometry: str, values: str, options: GeometryOptions, asked: EstimatorOptions, job: JobOptions
) -> None:
    if output_format(job.output, job.format) != Format.H5 and asked.keep_coefficients:
        raise InputError("--keep-coefficients needs an HDF5 result; give -o FILE.h5")
    if options.frame.store_matrices:
        log.warning("denoise stores no matrices, so --store-matrices only selects the exact engine; see build-frame")
    with (
        open_job(job),
        open_geometry(job.output, options, geometry, values) as (start, [source]),
        open_columns(source, "values", options.reading, start.rows) as unmatched,
    ):
        estimator = with_defaults(_with_method(asked, start))
        method = Method(estimator.method or "")
        columns, positions = match_rows(start.rows, unmatched)
        match = describe_match(start.rows, unmatched)
        log.info("Read: %s signal(s) on %s rows, %s", f"{columns.count:,}", f"{columns.rows.count:,}", match)
        refuse_if_too_large(method, start.rows.count)
        kind = FRAME_OF[method]
        stage = start.build([kind] if kind else [], f"--method {method}", eigenvectors=method in EIGEN_METHODS)
        graph, part = stage.graph.content, stage.parts()[kind or "graph"]
        denoiser = prepare_denoiser(graph, part.content if kind else None, estimator, start.seed)
        placement = Placement(positions[graph.order], columns.rows.count)
        compute = DenoiseBlock(denoiser, placement, by_vertex=kind == FrameKind.SPECTRAL)
        resolved = stage.graph.options | part.options | estimator.given() | {"seed": start.seed}
        summary = DenoiseSummary(graph.size, estimator)

        with _kept_coefficients(source, part.fingerprint, estimator, start) as read_kept:

            def read(block: slice) -> tuple[Floats, Floats | None]:
                summary.see(values := _checked(columns, block, estimator, source))
                return values, read_kept(block)

            width = int(np.clip(BLOCK_VALUES // graph.size, 1, WIDEST_BLOCK))
            ColumnJob(columns, source, job, options.reading).run(
                read, compute, width, resolved, part.fingerprint, summary.add
            )
    log.info("Method: %s", describe_options(estimator.given()).removeprefix("method "))
    summary.report()


def _with_method(asked: EstimatorOptions, start: Builder) -> EstimatorOptions:
    """Without --method, the one that the given options belong to."""
    kinds = frames_asked(start.options.frame)
    stored = start.content
    only_haar = isinstance(stored, Stage) and stored.haar is not None and stored.spectral is None
    thresholds = asked.threshold is not None or asked.rule is not None
    implied = {
        Method.HAAR: FrameKind.HAAR in kinds or (thresholds and only_haar and not kinds),
        Method.FRAME: thresholds,
        Method.EIGEN_TRUNCATE: asked.modes is not None,
        Method.KERNEL_RIDGE: asked.ridge is not None,
        Method.KERNEL_SMOOTH: asked.kernel_width is not None,
    }
    return replace(asked, method=asked.method or next((method for method in implied if implied[method]), Method.AUTO))


def _checked(columns: Columns, block: slice, options: EstimatorOptions, source: Source) -> Floats:
    """A block of values that the method can take."""
    values = columns.read(block)

    def refuse(faulty: Floats, problem: str) -> None:
        if faulty.any():
            row, column = np.argwhere(faulty)[0] + (0, block.start)
            name = column + 1 if columns.names is None else columns.names[column]
            raise InputError(f"{source}: row {row + 1} of column {name} {problem}")

    if options.noise == Noise.POISSON:
        refuse(values < 0, "is negative, which no count is; leave out --noise poisson, or mark it with --missing")
    if options.method not in (Method.AUTO, Method.HAAR):
        refuse(np.isnan(values), f"is missing (NaN), and --method {options.method} cannot fill gaps; use auto or haar")
    elif options.keep_coefficients:
        refuse(np.isnan(values), "is missing (NaN), so it has no coefficients to keep; leave out --keep-coefficients")
    return values


@contextmanager
def _kept_coefficients(
    source: Source, frame: str, options: EstimatorOptions, start: Builder
) -> Iterator[Callable[[slice], Floats | None]]:
    """A reader of the coefficients that VALUES holds, if it is a result that kept some and the method can use them."""
    if source.selector is None and hdf5.own_format(source) == own_result.FORMAT:
        with own_result.open_result(source) as (header, read):
            if header.options.get("keep-coefficients"):
                if header.frame_fingerprint != frame:
                    raise InputError(
                        f"the coefficients in {source} belong to another frame than {start.source} gives with these "
                        f"options; use that frame, or take only the values with {source}::values"
                    )
                if header.options["noise"] == options.noise and options.method in (Method.FRAME, Method.HAAR):
                    log.info("Reused: the coefficients in %s", source)
                    yield lambda block: read(block, ["coefficients"]).coefficients
                    return
    yield lambda _: None
