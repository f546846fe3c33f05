"""What files of cells by genes share: their counts give a geometry where they have no other."""

import logging
from collections.abc import Callable
from typing import Any

from tightframe_cli.execution.resources import require_memory
from tightframe_cli.geometry import Geometry, Rows
from tightframe_cli.io.stores import REMEDY, Dense
from tightframe_cli.io.table import Contents, Table

log = logging.getLogger(__name__)

COUNTS = ("layers/counts", "layers/raw_counts", "X", "matrix")
GEOMETRIES = ("obsm/spatial", "obsm/X_pca", "embedding")


def cell_contents(parts: dict[str, Callable[[], Table]], **results: str) -> Contents:
    """The parts with their `embedding`, and the usual one for each purpose."""
    counts = next((key for key in COUNTS if key in parts), None)
    if counts:
        parts["embedding"] = lambda: _embedding(parts[counts](), counts)
    usual = {"values": counts, "truth": "X", "geometry": next((key for key in GEOMETRIES if key in parts), None)}
    defaults: Any = {purpose: key for purpose, key in usual.items() if key in parts} | results
    return Contents(parts, defaults)


def _embedding(counts: Table, name: str) -> Table:
    def geometry() -> Geometry:
        from tightframe_cli.denoising.counts.embedding import embed_counts

        points = embed_counts(whole(counts.matrix))
        log.info("Geometry: %s principal components of %s, since the file has no other", points.shape[1], name)
        return Geometry(Rows(counts.length), points, embedded=True)

    return Table(counts.length, counts.columns, counts.index, geometry=geometry)


def whole(matrix: Any) -> Any:
    """In memory, and sparse if it is stored so."""
    if isinstance(matrix, Dense):
        require_memory(8 * matrix.shape[0] * matrix.shape[1], "the counts", REMEDY)
        return matrix.panel(0, matrix.shape[1])
    require_memory(24 * len(matrix.data), "the counts", REMEDY)
    return matrix.whole()
