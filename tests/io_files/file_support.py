"""Reading and writing files in this process, as the commands do."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pytest
from plyfile import PlyData, PlyElement

from tightframe_cli.errors import InputError
from tightframe_cli.geometry import Geometry, Rows
from tightframe_cli.io.classes import decode
from tightframe_cli.io.inputs import match_rows, open_columns, read_geometry
from tightframe_cli.io.model import Columns, ResultBlock, ResultHeader
from tightframe_cli.io.options import InputOptions
from tightframe_cli.io.results import output_format, write_result
from tightframe_cli.io.sources import open_source

NAN = np.nan


@dataclass
class Loaded:
    geometry: Geometry | None
    columns: Columns
    cells: np.ndarray  # values, or the labels themselves
    positions: np.ndarray | None

    @property
    def ids(self):
        return None if self.columns.rows.ids is None else list(self.columns.rows.ids)

    @property
    def names(self):
        return None if self.columns.names is None else list(self.columns.names)


def geometry(text, **options):
    with open_source(text) as source:
        return read_geometry(source, InputOptions(**options))


def load(points, values, role="values", **options):
    """Both inputs of a command. `points` may also be a number of rows, or None."""
    reading = InputOptions(**options)
    with ExitStack() as stack:
        source = stack.enter_context(open_source(values))
        shape, rows, positions = None, Rows(points) if isinstance(points, int) else None, None
        if isinstance(points, str):
            shape = read_geometry(stack.enter_context(open_source(points)), reading, source)
            rows = shape.rows
        columns = stack.enter_context(open_columns(source, role, reading, rows))
        if rows:
            columns, positions = match_rows(rows, columns)
        return Loaded(shape, columns, decode(columns.read(slice(0, columns.count)), columns.classes), positions)


def refusal(function, *arguments, **options):
    with pytest.raises(InputError) as caught:
        function(*arguments, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def save(name, content, encoding="utf-8"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return name


def save_hdf5(name, /, **datasets):
    with h5py.File(name, "w") as file:
        for key, array in datasets.items():
            file[key] = array
    return name


def save_mesh(name, side=6, text=False, quads=False, byte_order="<"):
    """A square grid with normals and noisy colours: red on the left, blue on the right."""
    rng = np.random.default_rng(0)
    fields = [(key, "f4") for key in ("x", "y", "z", "nx", "ny", "nz")] + [(c, "u1") for c in ("red", "green", "blue")]
    vertices = np.zeros(side * side, fields)
    vertices["x"], vertices["y"] = np.divmod(np.arange(side * side), side)
    vertices["nz"] = 1
    left = vertices["x"] < side / 2
    for colour, level in {"red": 60 + 130 * left, "green": 100, "blue": 190 - 130 * left}.items():
        vertices[colour] = level + rng.integers(-25, 26, len(vertices))
    corners = [row * side + column for row in range(side - 1) for column in range(side - 1)]
    squares = [[c, c + 1, c + side + 1, c + side] for c in corners]
    polygons = squares if quads else [part for a, b, c, d in squares for part in ([a, b, c], [a, c, d])]
    faces = np.array([(polygon,) for polygon in polygons], [("vertex_indices", "i4", (len(polygons[0]),))])
    elements = [PlyElement.describe(vertices, "vertex"), PlyElement.describe(faces, "face")]
    PlyData(elements, text=text, byte_order=byte_order, comments=["a test grid"]).write(name)
    return vertices


def texts(*cells):
    return np.array(cells, dtype=object)


def store(output, estimate, ids=None, names=None, classes=None, template=None, width=2, options=None, **arrays):
    """Write a result in blocks of `width` columns. `arrays` are the blocks' other fields."""
    flat = np.ndim(estimate) == 1
    estimate = np.reshape(estimate, (len(estimate), -1))
    rows = ids if isinstance(ids, Rows) else Rows(len(estimate), ids and texts(*ids))
    header = ResultHeader(rows, estimate.shape[1], options or {"k": 7}, "frame", names and texts(*names), flat, classes)

    def block(part):
        fields = {key: array[:, part] if key == "scores" else array[..., part] for key, array in arrays.items()}
        return ResultBlock(estimate[:, part], **fields)

    blocks = (block(slice(start, start + width)) for start in range(0, header.count, width))
    with ExitStack() as stack:
        source = template and stack.enter_context(open_source(template))
        write_result(output, output_format(output, None), header, blocks, source)
    return output
