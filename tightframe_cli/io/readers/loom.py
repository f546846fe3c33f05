"""Loom: genes by cells in HDF5, with the cells' and the genes' attributes beside them."""

from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from typing import Any

from tightframe_cli.io.classes import as_texts
from tightframe_cli.io.hdf5 import open_to_read, read_array
from tightframe_cli.io.readers.datasets import dataset_table
from tightframe_cli.io.readers.single_cell import cell_contents
from tightframe_cli.io.table import Column, Contents, Request, Table


def read_loom(request: Request, stack: ExitStack) -> Contents:
    file = stack.enter_context(open_to_read(request.source))
    cells = file["col_attrs"]
    columns = {key: Column(key, cache(partial(read_array, node))) for key, node in cells.items() if node.ndim == 1}
    index = next((columns.pop(key) for key in ("CellID", "obs_names", "cell_names") if key in columns), None)
    genes = next(filter(None, (file.get(f"row_attrs/{key}") for key in ("Gene", "var_names", "gene_names"))), None)
    described = Table(file["matrix"].shape[1], [*columns.values()], index)

    def part(key: str) -> Table:
        matrix: Any = dataset_table(file[key]).matrix
        if key.startswith("col_attrs"):
            return replace(described, matrix=matrix)
        return replace(described, matrix=matrix.transpose(), names=genes and as_texts(read_array(genes)))

    keys = ["matrix", *(f"layers/{key}" for key in file.get("layers", ()))]
    keys += [f"col_attrs/{key}" for key, node in cells.items() if node.ndim == 2]
    return cell_contents({"col_attrs": lambda: described, **{key: cache(partial(part, key)) for key in keys}})
