"""What the usual names of columns mean."""

import re
from collections.abc import Sequence

_LONGITUDE = {"lon", "long", "lng", "longitude", "longitud", "longitudine", "längengrad", "decimallongitude"}
_LATITUDE = {"lat", "latitude", "latitud", "latitudine", "breitengrad", "decimallatitude"}
_ALWAYS_ID = {"id", "ids", "fid", "objectid", "rowid", "geoid", "stationid", "nodeid", "uid", "uuid"}
_OFTEN_ID = {"station", "node", "vertex", "site", "sensor", "sample", "cell", "barcode", "point", "key", "code", "fips"}
_ROW_NUMBER = {"index", "idx", "row", "rownames", "row names", "row number", "no", "nr", "number", "unnamed 0"}
_ENDS = [("source", "target"), ("from", "to"), ("src", "dst"), ("src", "dest"), ("origin", "destination")]
_WEIGHT = {"weight", "weights", "w", "value", "score", "strength", "similarity", "count"}
_COMMON = {"x", "y", "z", "name", "values", "label", "labels", "class", "type", "truth", "estimate", "labelled"}


def plain(name: str) -> str:
    """A name without its letter case and stray spaces."""
    return " ".join(name.split()).casefold()


def words(name: str) -> list[str]:
    """`stationID` has the words station and id; a unit in brackets has none."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[(\[].*?[)\]]", " ", name)
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def lon_lat(names: Sequence[str]) -> list[int] | None:
    """The positions of the longitude and the latitude, if there is one of each."""
    found = []
    for spellings in (_LONGITUDE, _LATITUDE):
        whole = [number for number, name in enumerate(names) if "".join(words(name)) in spellings]
        found.append(whole or [number for number, name in enumerate(names) if spellings & set(words(name))])
    return found[0] + found[1] if len(found[0]) == len(found[1]) == 1 and found[0] != found[1] else None


def x_y_z(names: Sequence[str]) -> list[int] | None:
    """The positions of x, y and, if there is one, z."""
    axes = [(words(name), number) for number, name in enumerate(names) if is_axis(name)]
    return [number for _, number in sorted(axes)] if "".join(sorted(w[0] for w, _ in axes)) in ("xy", "xyz") else None


def is_axis(name: str) -> bool:
    return words(name) in (["x"], ["y"], ["z"])


def is_always_id(name: str) -> bool:
    """Whether a column of this name identifies something, and so is no measurement."""
    parts = words(name)
    return bool(parts) and (parts[0] in _ALWAYS_ID or parts[-1] in _ALWAYS_ID or parts in (["station"], ["node"]))


def is_often_id(name: str) -> bool:
    """Whether a column of this name holds ids, provided that its cells are distinct."""
    parts = words(name)
    return is_always_id(name) or " ".join(parts) in _OFTEN_ID | _ROW_NUMBER or name == "#"


def edge_ends(names: Sequence[str]) -> list[int] | None:
    """The positions of an edge list's source and target."""
    stems = ["".join(word for word in words(name) if word not in ("node", "id", "vertex")) for name in names]
    return next(([stems.index(end) for end in ends] for ends in _ENDS if set(ends) <= set(stems)), None)


def is_weight(name: str) -> bool:
    return bool(_WEIGHT & set(words(name)[-1:]))


def is_familiar(name: str) -> bool:
    """Whether this is more likely the name of a column than a cell in one."""
    known = _LONGITUDE | _LATITUDE | _WEIGHT | _ALWAYS_ID | _OFTEN_ID | _COMMON
    return " ".join(words(name)) in known or words(name)[-1:] == ["id"]
