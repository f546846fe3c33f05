"""The frame paper's two test beds (section 5): a jump from -3 to 5 on a swiss roll and on a sphere."""

from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats, Mask

LOW, HIGH = -3.0, 5.0


@dataclass(frozen=True, eq=False)
class Sample:
    points: Floats  # (n, 3)
    truth: Floats  # (n,)
    values: Floats  # (n,) the truth with Gaussian noise


def swiss_roll(n: int, random: np.random.Generator) -> tuple[Floats, Mask]:
    """A square of side 4π², cut along its diagonal and wound along the spiral r = θ from π to 3π.

    The spiral's length grows about as θ²/2, so points that are uniform on the square stay so on the roll.
    """
    along, across = 4 * np.pi**2 * random.random((2, n))
    theta = np.sqrt(np.pi**2 + 2 * along)
    return np.column_stack([theta * np.cos(theta), across, theta * np.sin(theta)]), along > across


def sphere(n: int, random: np.random.Generator) -> tuple[Floats, Mask]:
    """The unit sphere, cut at its equator."""
    directions = random.standard_normal((n, 3))
    return directions / np.linalg.norm(directions, axis=1, keepdims=True), directions[:, 2] > 0


BEDS = {"sphere": sphere, "swiss-roll": swiss_roll}


def draw_sample(bed: str, n: int, sigma: float, seed: int) -> Sample:
    """`n` uniform points of a bed, with its jump and noise of standard deviation `sigma`."""
    random = np.random.default_rng(seed)
    points, is_high = BEDS[bed](n, random)
    truth = np.where(is_high, HIGH, LOW)
    return Sample(points, truth, truth + sigma * random.standard_normal(n))
