"""`denoise`."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from tightframe_cli.api.arguments import (
    Joined,
    builder_of,
    by_geometry,
    covariates_of,
    is_pandas,
    points_of,
    take_options,
)
from tightframe_cli.api.calls import library_call
from tightframe_cli.api.job import Values
from tightframe_cli.api.preparation import prepare_job
from tightframe_cli.api.side_inputs import SideInputs
from tightframe_cli.api.stages import Builder
from tightframe_cli.denoising.method import Denoised
from tightframe_cli.errors import InputError
from tightframe_cli.geometry import Geometry, Rows
from tightframe_cli.options import EstimatorOptions


@dataclass(frozen=True)
class DenoiseResult:
    """The datasets of a result file. Those with a row per point are arrays or DataFrames, as the values were."""

    estimate: Any
    sigma: Any  # for each signal, as are `risk`, `noise` and `remarks`
    risk: Any  # the estimated mean squared error at the readings; NaN where it is withheld
    options: dict[str, Any]  # with the defaults filled in
    noise: Any = None  # the kind of noise that was found
    remarks: Any = None
    outliers: Any = None
    rate: Any = None
    rate_error: Any = None
    error: Any = None
    lower: Any = None
    upper: Any = None
    coefficients: Any = None  # as `BuiltFrame.analyze` gives them
    points: Any = None  # with `at` or `grid`: the places that the rows stand for
    grid: tuple[int, ...] | None = None  # with `grid`: its shape (y, x)


@library_call
def denoise(geometry: Any, values: Any, **options: Any) -> DenoiseResult:
    """Remove the noise from `values`, (n,) or (n, signals), and fill their gaps, which are NaN.

    The geometry is points (n, d), a sparse adjacency matrix, a graph or a frame. Arrays are paired in order, and
    DataFrames by their index; values may be sparse. Keywords are the command's options. Where those take a file, as
    `sigma`, `exposure`, `covariates`, `at` and `at_covariates` do, the keyword takes an array or a DataFrame. `time`
    gives the time of each column.

    >>> denoise([0.0, 1.0, 2.0, 3.0], [5.0, 5.0, np.nan, 5.0]).estimate.round(3)
    array([5., 5., 5., 5.])
    """
    at = options.get("at")
    joined, arguments = denoising_arguments(geometry, values, options)
    job = prepare_job(*arguments)
    found = Denoised.joined([block for _, block in job.results(range(job.values.count))])
    index = (
        None if job.places is None else at.index if at is not None and is_pandas(at) else range(job.places.rows.count)
    )
    laid_out: dict[str, Any] = {}
    for field in fields(found):
        if (array := getattr(found, field.name)) is None or field.name not in DenoiseResult.__annotations__:
            continue
        if field.name == "coefficients":
            laid_out[field.name] = array[..., 0] if np.ndim(values) == 1 else array
        elif array.ndim == 1:
            laid_out[field.name] = joined.per_column(array)
        else:
            laid_out[field.name] = joined.restored(array, None if field.name == "outliers" else index)
    return DenoiseResult(**laid_out, options=job.options, points=job.places and job.places.points, grid=job.grid)


def denoising_arguments(
    geometry: Any, values: Any, keywords: dict[str, Any]
) -> tuple[Joined, tuple[Builder, Values, EstimatorOptions, SideInputs]]:
    """The joined values, and the arguments of `prepare_job`."""
    tables = {field.name: keywords.pop(field.name, None) for field in fields(SideInputs)}
    if np.ndim(tables["sigma"]) == 0:
        keywords["sigma"], tables["sigma"] = tables["sigma"], None
    time, options = keywords.pop("time", None), take_options(EstimatorOptions, keywords)
    if isinstance(options.sigma, str):
        raise InputError(f"--sigma must be a number or an array, not {options.sigma!r}")
    builder = builder_of(geometry, keywords)
    joined = Joined.of(values, builder.rows, "values")
    return joined, (builder, joined.values(time), options, _side_inputs(builder, **tables))


def _side_inputs(
    builder: Builder, sigma: Any, exposure: Any, covariates: Any, at: Any, at_covariates: Any
) -> SideInputs:
    rows, places = builder.rows, None if at is None else _places(at, builder)
    if exposure is not None and (exposure := by_geometry(exposure, rows, "--exposure")).shape[1] > 1:
        raise InputError(f"--exposure must have one column, not {exposure.shape[1]:,}")
    tables = {} if covariates is None else {"covariates": (covariates, rows)}
    if at_covariates is None and is_pandas(covariates) and hasattr(at, "columns"):
        names = list(covariates.columns) if covariates.ndim == 2 else [covariates.name]
        at_covariates = at[names] if set(names) <= set(at.columns) else None
    if at_covariates is not None:
        if covariates is None:
            raise InputError("--at-covariates has no effect without --covariates; give both or neither")
        tables["at_covariates"] = at_covariates, places.rows if places else Rows(len(at_covariates))
    return SideInputs(
        None if sigma is None else by_geometry(sigma, rows, "--sigma"),
        None if exposure is None else exposure[:, 0],
        at=places,
        **covariates_of(tables),
    )


def _places(at: Any, builder: Builder) -> Geometry:
    """The places, with a DataFrame's coordinates taken by the names that the geometry has for them."""
    axes = list(getattr(builder.content, "axes", ()))
    if axes and hasattr(at, "columns"):
        at = at.rename(columns=str)
        if lacking := [axis for axis in axes if axis not in at.columns]:
            raise InputError(f"--at lacks the coordinate {lacking[0]!r}; give it the geometry's columns")
        at = at[axes]
    return points_of(at, "--at")
