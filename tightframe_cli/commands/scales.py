"""The `scales` command, from files to its figures."""

from collections.abc import Iterator
from contextlib import contextmanager

from tightframe_cli.api.scales import Scales, ScalesJob
from tightframe_cli.commands.readings import open_readings
from tightframe_cli.io.options import GeometryOptions
from tightframe_cli.options import EstimatorOptions, Noise, SideFiles


@contextmanager
def open_scales(
    output: str, geometry: str, values: str | None, options: GeometryOptions, noise: Noise | None, exposure: str | None
) -> Iterator[ScalesJob]:
    files = SideFiles(exposure=exposure)
    with open_readings(output, geometry, values, options, EstimatorOptions(noise=noise), files) as readings:
        yield ScalesJob.of(readings.builder, readings.values, noise, readings.side.exposure)


def measure_files(
    geometry: str, values: str | None, options: GeometryOptions, noise: Noise | None, exposure: str | None
) -> Scales:
    with open_scales("-", geometry, values, options, noise, exposure) as job:
        return job.measure()
