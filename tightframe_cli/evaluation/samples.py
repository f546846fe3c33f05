"""Made-up data for the five guides, each with its truth. The constants were set by eye, to resemble measured data.

A sample is its files by name. A table is a dict of columns.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.spatial import Voronoi

from tightframe_cli.arrays import Floats

Table: TypeAlias = dict[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Districts:
    outlines: list[Floats]  # each (corners, 2): longitude and latitude, anticlockwise and closed
    attributes: Table


@dataclass(frozen=True, eq=False)
class CellCounts:
    counts: Floats  # (cells, genes)
    barcodes: NDArray[Any]
    genes: list[str]
    labels: NDArray[Any]  # None for most cells
    layout: Floats  # (cells, 2)


@dataclass(frozen=True, eq=False)
class SeaGrid:
    longitudes: Floats
    latitudes: Floats
    temperatures: Floats  # (days, latitudes, longitudes) in °C, with NaN for land and clouds


Files: TypeAlias = dict[str, Table | Districts | CellCounts | SeaGrid]


def random_field(points: Floats, length: float, random: Generator, steps: int = 1, memory: float = 0) -> Floats:
    """(points, steps) of unit variance: Matérn of smoothness 3/2 in space, by random waves, and AR(1) in the steps."""
    waves = random.standard_normal((2, 200)) / np.sqrt(random.chisquare(3, 200) / 3) / length
    weights = random.standard_normal((200, steps))
    for step in range(1, steps):
        weights[:, step] = memory * weights[:, step - 1] + np.sqrt(1 - memory**2) * weights[:, step]
    return np.asarray(np.cos(points @ waves + random.uniform(0, 2 * np.pi, 200)) @ weights * np.sqrt(2 / 200))


def _numbered(prefix: str, count: int) -> NDArray[Any]:
    return np.array([f"{prefix}{number:0{len(str(count))}}" for number in range(1, count + 1)])


def stations(n: int, random: Generator) -> Files:
    """Three weeks of hourly air temperature, as a long table from which the rows of outages are absent."""
    places, hours = random.uniform((7, 48), (10, 50), (n, 2)).round(3), np.arange(21 * 24)
    elevation = (350 * np.exp(0.5 * random_field(places, 0.7, random))).round()
    weather = 3 * random_field(places, 6, random, len(hours), 0.99) + random_field(places, 0.8, random, len(hours), 0.9)
    daily = random.uniform(3, 5, (n, 1)) * np.cos(2 * np.pi * (hours - 15) / 24)
    truth = 11 - 0.0065 * elevation + daily + weather
    readings = truth + random.normal(0, 0.4, truth.shape)
    kept = random.random(truth.shape) > 0.03
    for station in range(n):
        start, spike = random.integers(20, len(hours) - 100), random.integers(len(hours))
        kept[station, start : start + random.integers(24, 96)] = False
        readings[station, spike] += 15 * (station % 4 == 0)
    kept[:, 300:303] = False  # the whole network is down
    ids, times = _numbered("S", n), np.datetime_as_string(np.datetime64("2024-04-01T00:00") + 60 * hours)
    rows = {"station": ids.repeat(len(hours)), "time": np.tile(times, n)}
    measured = rows | {"temperature": readings.round(1).ravel()}
    return {
        "stations.csv": {"station": ids, "lon": places[:, 0], "lat": places[:, 1], "elevation": elevation[:, 0]},
        "readings.csv": {name: column[kept.ravel()] for name, column in measured.items()},
        "truth.csv": rows | {"temperature": truth.round(2).ravel()},
    }


def soil(n: int, random: Generator) -> Files:
    """Zinc in a flood plain, highest on the low ground by the river; and a 25 m grid on which elevation is known."""
    grid = np.stack(np.meshgrid(np.arange(0, 1501, 25), np.arange(0, 1001, 25)), axis=-1).reshape(-1, 2)
    sites = random.uniform((0, 0), (1500, 1000), (2 * n + 20, 2)).round(1)
    sites = sites[np.hypot(*(sites - (1150, 750)).T) > 220][:n]  # one owner refused access
    places = np.vstack([sites, grid])
    to_river = abs(places[:, 1] - 350 - 180 * np.sin(places[:, 0] / 260))
    relief, pollution = random_field(places, 250, random, 2).T
    elevation = (31 + 4 * np.tanh(to_river / 300) + 0.4 * relief).round(2)
    zinc = 520 * np.exp(-0.35 * (elevation - 31) + 0.3 * pollution)
    table = {"easting": 452_000 + places[:, 0], "northing": 5_651_000 + places[:, 1], "elevation": elevation}
    measured = (zinc[:n] * random.lognormal(0, 0.12, n)).round()
    field = {name: column[n:] for name, column in table.items()}
    return {
        "soil.csv": {"site": _numbered("P", n)} | {name: each[:n] for name, each in table.items()} | {"zinc": measured},
        "field.csv": field,
        "truth.csv": {"easting": field["easting"], "northing": field["northing"], "zinc": zinc[n:].round(1)},
    }


def disease(n: int, random: Generator) -> Files:
    """Cases in districts of very unequal population. The risk varies smoothly, and doubles in one region."""
    centres = random.random((n, 2))
    for _ in range(3):  # Lloyd's algorithm evens out the districts
        cells = _voronoi_cells(centres)
        centres = np.array([cell[1:].mean(axis=0) for cell in cells])
    towns, trend = random_field(centres, 0.25, random, 2).T
    population = (12_000 * np.exp(0.7 * towns + random.normal(0, 0.7, n))).astype(int) + 500
    risk = 60e-5 * np.exp(0.15 * trend) * np.where(np.hypot(*(centres - (0.7, 0.35)).T) < 0.22, 2, 1)
    ids = _numbered("D", n)
    attributes = {"district": ids, "cases": random.poisson(risk * population), "population": population}
    return {
        "districts.geojson": Districts([((14, 49) + (3, 1.6) * cell).round(5) for cell in cells], attributes),
        "truth.csv": {"district": ids, "cases": (risk * population).round(3)},
    }


def _voronoi_cells(centres: Floats) -> list[Floats]:
    """Within the unit square, whose sides become borders if the centres are mirrored in them."""
    mirrored = [np.where(np.arange(2) == axis, 2 * side - centres, centres) for axis in (0, 1) for side in (0, 1)]
    diagram, cells = Voronoi(np.vstack([centres, *mirrored])), []
    for centre, region in zip(centres, diagram.point_region, strict=False):
        corners = diagram.vertices[diagram.regions[region]]
        order = np.argsort(np.angle((corners - centre) @ (1, 1j)))
        cells.append(corners[[*order, order[0]]])
    return cells


MARKERS = {"T": "CD3E", "B": "MS4A1", "NK": "NKG7", "Monocyte": "LYZ", "Dendritic": "FCER1A"}


def cells(n: int, random: Generator) -> Files:
    """Molecule counts of 300 genes in five types of blood cell, at unequal depths. Three of each type are labelled."""
    names, count = np.array(list(MARKERS), object), len(MARKERS)
    types = np.append(np.arange(3 * count) % count, random.choice(count, n - 3 * count, p=[0.4, 0.2, 0.12, 0.2, 0.08]))
    types, is_labelled = types[order := random.permutation(n)], order < 3 * count
    states = random.standard_normal((n, 2))  # what varies within a type
    programmes = random.standard_normal((count + 2, 300)) * (random.random((count + 2, 300)) < 0.3)
    programmes[2], programmes[4] = 0.8 * programmes[0] + 0.5 * programmes[2], 0.8 * programmes[3] + 0.5 * programmes[4]
    rates = np.exp(random.normal(-1.2, 1.2, 300) + programmes[types] + 0.3 * states @ programmes[count:])
    rates[:, :count] = np.where(types[:, None] == np.arange(count), 0.7 * np.exp(0.3 * states[:, :1]), 0.003)
    means = rates * random.lognormal(0, 0.4, (n, 1))
    layout = np.array([(-3, 2), (6, 5), (-5, -2.5), (5, -3), (8.5, -1.5)])[types] + states * (1.1, 0.9)
    barcodes, genes = _numbered("cell", n), [*MARKERS.values(), *_numbered("G", 300 - count)]
    labels = np.where(is_labelled, names[types], np.array(None))
    return {
        "cells.h5ad": CellCounts(random.poisson(means).astype(np.float32), barcodes, genes, labels, layout),
        "truth.csv": {"cell": barcodes, "label": names[types]},
    }


def clouds(n: int, random: Generator) -> Files:
    """Ten days of sea temperature on about n cells: a meandering front off a coast, with a third under clouds."""
    columns, days = round(np.sqrt(4 * n / 3)), 10
    longitudes, latitudes = np.linspace(-14, -8, columns), np.linspace(39, 42.5, round(0.75 * columns))
    places = np.stack(np.meshgrid(longitudes, latitudes), axis=-1).reshape(-1, 2)
    lon, lat = places.T[:, :, None]
    front = np.tanh((lat - 40.7 - 0.45 * np.sin(1.7 * lon - 0.15 * np.arange(days))) / 0.12)
    truth = 18 - 1.2 * front - 0.4 * (lat - 40.7) + 0.5 * random_field(places, 0.7, random, days, 0.95)
    truth[(lon > -8.9 + 0.3 * np.sin(2.5 * lat) + 0.1 * np.sin(7 * lat))[:, 0]] = np.nan
    cover = random_field(places, 0.45, random, days)
    seen = np.where(cover > np.quantile(cover, 2 / 3, axis=0), np.nan, truth + random.normal(0, 0.25, truth.shape))
    shape = days, len(latitudes), len(longitudes)
    return {
        "sst.nc": SeaGrid(longitudes, latitudes, seen.T.reshape(shape)),
        "truth.nc": SeaGrid(longitudes, latitudes, truth.T.reshape(shape)),
    }


@dataclass(frozen=True)
class Maker:
    make: Callable[[int, Generator], Files]
    points: str  # what they are called
    default: int  # points
    least: int
    bytes_per_point: float


MAKERS = {
    "stations": Maker(stations, "stations", 24, 2, 2e5),
    "soil": Maker(soil, "sites", 150, 2, 5e3),
    "disease": Maker(disease, "districts", 200, 2, 1e4),
    "cells": Maker(cells, "cells", 1000, 3 * len(MARKERS), 1.5e4),
    "clouds": Maker(clouds, "cells", 1728, 12, 5e3),
}
