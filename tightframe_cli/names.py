"""What the usual names of columns mean. Only whole names count: `ID1` is a gene, and `long_wave` no longitude."""

import re
from collections.abc import Sequence

LONGITUDE = {"lon", "long", "lng", "longitude", "longitud", "longitudine", "längengrad", "decimallongitude"}
LATITUDE = {"lat", "latitude", "latitud", "latitudine", "breitengrad", "decimallatitude"}
PLANES = [("x", "y", "z"), ("x", "y"), ("easting", "northing"), ("pxlcolinfullres", "pxlrowinfullres")]
IDS = {"id", "ids", "fid", "objectid", "rowid", "geoid", "stationid", "nodeid", "uid", "uuid", "station", "node"}
OFTEN_IDS = {"vertex", "site", "sensor", "sample", "cell", "barcode", "point", "key", "code", "fips"}
ROW_NUMBERS = {"index", "idx", "row", "rownames", "rownumber", "no", "nr", "number", "unnamed0"}
TIMES = {"time", "date", "datetime", "timestamp", "period", "step", "timestep", "datum", "zeit", "fecha", "messdatum"}
CALENDAR = ("year", "month", "day", "hour", "minute", "week", "doy", "quarter")
WEIGHTS = {"weight", "weights", "w", "value", "score", "strength", "similarity", "count"}
ENDS = [("source", "target"), ("from", "to"), ("src", "dst"), ("src", "dest"), ("origin", "destination")]
COMMON = {"x", "y", "z", "name", "values", "label", "labels", "class", "type", "truth", "estimate", "labelled", "year"}


def plain(name: str) -> str:
    """A name without its letter case and stray spaces."""
    return " ".join(name.split()).casefold()


def words(name: str) -> list[str]:
    """`stationID` has the words station and id; a unit in brackets has none."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[(\[].*?[)\]]", " ", name)
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def stem(name: str) -> str:
    return "".join(words(name))


def unit_of(name: str) -> str | None:
    return found[1] if (found := re.search(r"[(\[](.+)[)\]]$", name)) else None


def lon_lat(names: Sequence[str], whole: bool = False) -> list[int]:
    """The positions of the longitude and the latitude. Unless `whole`, a pair such as `stop_lon`, `stop_lat` does."""
    found: dict[str, list[tuple[bool, int]]] = {}
    for number, name in enumerate(names):
        parts = [stem(name)] if stem(name) in LONGITUDE | LATITUDE else words(name)
        if len(axis := (LONGITUDE | LATITUDE) & set(parts)) == 1:
            rest = " ".join(part for part in parts if part not in axis)
            found.setdefault(rest, []).append((axis <= LATITUDE, number))
    pairs = {rest: sorted(both) for rest, both in found.items() if sorted(axis for axis, _ in both) == [False, True]}
    pair = pairs.get("", [] if whole or len(pairs) != 1 else next(iter(pairs.values())))
    return [number for _, number in pair]


def axes(names: Sequence[str]) -> list[int]:
    """The positions of the columns that are plainly coordinates."""
    stems = list(map(stem, names))
    planes = ([stems.index(axis) for axis in plane] for plane in PLANES if all(stems.count(a) == 1 for a in plane))
    return lon_lat(names, whole=True) or next(planes, []) or lon_lat(names)


def is_axis(name: str) -> bool:
    return stem(name) in {*LONGITUDE, *LATITUDE, *(axis for plane in PLANES for axis in plane)}


def is_always_id(name: str) -> bool:
    """Whether a column of this name identifies something, and so is no measurement."""
    parts = words(name) or [""]
    return stem(name) in IDS or parts[0] == "geoid" or (stem(name).isalpha() and "id" in (parts[0], parts[-1]))


def is_row_number(name: str) -> bool:
    return stem(name) in ROW_NUMBERS or name == "#"


def edge_ends(names: Sequence[str]) -> list[int] | None:
    """The positions of an edge list's source and target."""
    stems = ["".join(word for word in words(name) if word not in ("node", "id", "vertex")) for name in names]
    return next(([stems.index(end) for end in ends] for ends in ENDS if set(ends) <= set(stems)), None)


def is_familiar(name: str) -> bool:
    """Whether this is more likely the name of a column than a cell in one."""
    return is_axis(name) or is_always_id(name) or stem(name) in WEIGHTS | OFTEN_IDS | TIMES | COMMON
