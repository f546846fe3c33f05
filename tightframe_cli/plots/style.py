"""What the user can choose about a picture. Only the standard library is imported, so that `--help` stays quick."""

from dataclasses import dataclass

View = tuple[float, float]  # azimuth and elevation, in degrees


@dataclass(frozen=True)
class Page:
    """Where a picture goes, and what is written on it."""

    output: str
    format: str
    size: tuple[float, float] | None = None  # inches; None fits the page to the picture
    dpi: int | None = None
    title: str | None = None
    xlabel: str | None = None
    ylabel: str | None = None


@dataclass(frozen=True)
class Colouring:
    """How values become colours. What is None is chosen from the values."""

    cmap: str | None = None
    limits: tuple[float, float] | None = None
    log: bool = False
    label: str | None = None
    period: float | None = None  # of values that are angles


@dataclass(frozen=True)
class Viewpoint:
    """Either a flat layout by the graph, or the direction from which a cloud in space is seen."""

    unroll: bool = False
    view: View | None = None
