"""`tightframe sample`, and the options of a test bed."""

from enum import StrEnum
from typing import Annotated

import typer

from tightframe_cli.cli.command import command


class Bed(StrEnum):
    SWISS_ROLL = "swiss-roll"
    SPHERE = "sphere"


def _noise_level(sigma: float) -> float:
    if not 0 <= sigma <= 1e100:
        raise typer.BadParameter(f"must be a number from 0 to 1e100, not {sigma}")
    return sigma


Size = Annotated[int, typer.Option("-n", "--n", min=1, max=10**12, metavar="POINTS", help="The number of points.")]
Sigma = Annotated[float, typer.Option("--sigma", callback=_noise_level, help="The standard deviation of the noise.")]
Seed = Annotated[int, typer.Option("--seed", min=0, help="The seed of the points and the noise.")]


@command()
def sample(
    name: Annotated[Bed, typer.Argument(metavar="NAME", help="swiss-roll or sphere.")],
    output: Annotated[str, typer.Option("-o", "--output", metavar="DIR", help="The folder to write to.")],
    n: Size = 500,
    sigma: Sigma = 1.0,
    seed: Seed = 0,
) -> None:
    """Write points.h5, values.h5 and truth.h5 of a test bed: a jump from -3 to 5, with noise.

    Example: tightframe sample sphere -n 2000 --sigma 2 -o sphere
    """
    from tightframe_cli.commands.sample import write_sample

    write_sample(name, n, sigma, seed, output)
