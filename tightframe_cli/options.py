"""What the user can choose, in groups.

A field is named as its option. `None` means not given, so that a stage can tell a default from a demand.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Any

from tightframe_cli.errors import InputError

MAX_ORDER = 5000
MAX_GRID = 20_000


class GraphKind(StrEnum):
    KNN = "knn"
    WKNN = "wknn"
    EPS = "eps"
    WEPS = "weps"
    CGK = "cgk"
    ADAPTIVE = "adaptive"


class Metric(StrEnum):
    EUCLIDEAN = "euclidean"
    COSINE = "cosine"
    HAVERSINE = "haversine"


class Search(StrEnum):
    EXACT = "exact"
    APPROXIMATE = "approximate"


class FrameKind(StrEnum):
    SPECTRAL = "spectral"
    HAAR = "haar"


class Laplacian(StrEnum):
    UNNORM = "unnorm"
    NORM = "norm"


class Engine(StrEnum):
    AUTO = "auto"
    EXACT = "exact"
    CHEBYSHEV = "chebyshev"


class Method(StrEnum):
    AUTO = "auto"
    FRAME = "frame"
    HAAR = "haar"
    EIGEN_THRESHOLD = "eigen-threshold"
    EIGEN_TRUNCATE = "eigen-truncate"
    KERNEL_SMOOTH = "kernel-smooth"
    KERNEL_RIDGE = "kernel-ridge"


class Threshold(StrEnum):
    SURE = "sure"
    UNIVERSAL = "universal"


class Rule(StrEnum):
    SOFT = "soft"
    HARD = "hard"
    JAMES_STEIN = "james-stein"


class Noise(StrEnum):
    AUTO = "auto"
    GAUSSIAN = "gaussian"
    POISSON = "poisson"


CHOICES = {
    choice.value
    for kind in (GraphKind, Metric, Search, FrameKind, Laplacian, Engine, Method, Threshold, Rule, Noise)
    for choice in kind
}


def flag(name: str) -> str:
    """The option that sets a field: `kernel_width` is `--kernel-width`."""
    return "-k" if name == "k" else "--" + name.rstrip("_").replace("_", "-")


@dataclass(frozen=True)
class Options:
    """A group of options."""

    def given(self) -> dict[str, Any]:
        """The fields that are set."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {name: value for name, value in values.items() if value is not None and value is not False}

    def allow_only(self, used: Collection[str], user: str) -> None:
        """Refuse an option that `user` would otherwise ignore."""
        for name in self.given():
            if name not in used:
                raise InputError(f"{flag(name)} has no effect on {user}; leave it out")

    def _require(self, *names: str, above: float = -math.inf, least: float = -math.inf, most: float = math.inf) -> None:
        for name in names:
            value = getattr(self, name)
            if isinstance(value, int | float) and not (above < value < math.inf and least <= value <= most):
                allowed = f"above {above:g}" if above > least else f"at least {least:g}"
                allowed += f" and at most {most:g}" if most < math.inf else ""
                raise InputError(f"{flag(name)} must be a finite number {allowed}, not {value}")


@dataclass(frozen=True)
class GraphOptions(Options):
    graph: GraphKind | None = None
    k: int | None = None
    epsilon: float | None = None
    bandwidth: float | None = None
    metric: Metric | None = None
    neighbors: Search | None = None

    def __post_init__(self) -> None:
        self._require("k", "epsilon", "bandwidth", above=0)


@dataclass(frozen=True)
class FrameOptions(Options):
    frame: FrameKind | None = None
    laplacian: Laplacian | None = None
    engine: Engine | None = None
    bands: int | None = None
    base: float | None = None
    order: int | None = None
    store_matrices: bool = False
    trees: int | None = None
    tree: str | None = None

    def __post_init__(self) -> None:
        self._require("bands", least=2, most=64)
        self._require("base", above=1, most=100)
        self._require("order", least=2, most=MAX_ORDER)
        self._require("trees", least=1, most=1000)


@dataclass(frozen=True)
class EstimatorOptions(Options):
    method: Method | None = None
    sigma: float | str | None = None  # a number, or the file of a level for each point or value
    threshold: Threshold | float | None = None
    rule: Rule | None = None
    noise: Noise | None = None
    separate: bool = False
    despike: bool = False
    period: float | None = None
    errors: bool = False
    grid: int | None = None
    keep_coefficients: bool = False
    modes: int | None = None
    kernel_width: float | None = None
    ridge: float | None = None

    def __post_init__(self) -> None:
        self._require("sigma", "threshold", least=0)
        self._require("modes", "kernel_width", "ridge", "period", above=0)
        self._require("grid", least=2, most=MAX_GRID)


@dataclass(frozen=True)
class SideFiles(Options):
    """The files that `denoise` may be given besides the values."""

    exposure: str | None = None
    covariates: str | None = None
    at: str | None = None
    at_covariates: str | None = None


@dataclass(frozen=True)
class ValidationOptions(Options):
    blocks: bool = False
    folds: int | None = None

    def __post_init__(self) -> None:
        self._require("folds", least=2, most=1000)


@dataclass(frozen=True)
class Shard:
    """Part `index` (from 0) of `count`."""

    index: int
    count: int

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"

    def of(self, columns: int) -> range:
        """This part's share of the columns: consecutive ones, and as even as can be."""
        return range(columns * self.index // self.count, columns * (self.index + 1) // self.count)


@dataclass(frozen=True)
class BuildOptions(Options):
    """All that leads from the user's geometry to a frame."""

    graph: GraphOptions = field(default_factory=GraphOptions)
    frame: FrameOptions = field(default_factory=FrameOptions)
    seed: int | None = None

    def __post_init__(self) -> None:
        self._require("seed", least=0)
