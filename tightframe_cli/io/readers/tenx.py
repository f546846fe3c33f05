"""Counts as 10x Genomics' Cell Ranger and Space Ranger write them, in HDF5 or as a Matrix Market folder."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from tightframe_cli.arrays import Texts
from tightframe_cli.errors import InputError
from tightframe_cli.io.hdf5 import open_to_read, read_array
from tightframe_cli.io.readers.datasets import compressed_matrix
from tightframe_cli.io.readers.single_cell import cell_contents
from tightframe_cli.io.sources import open_source
from tightframe_cli.io.table import Column, Contents, Request, Table

FEATURES = ("genes", "gene_names", "features/id", "features/name", "features/feature_type")  # in version 2, and in 3


def read_tenx(request: Request, stack: ExitStack) -> Contents:
    """Version 3 has the group `matrix`, and version 2 a group for each genome."""
    file = stack.enter_context(open_to_read(request.source))

    def table(key: str) -> Table:
        group = file[key]
        features = [read_array(group[each]) for each in FEATURES if each in group]
        matrix = replace(compressed_matrix(group), by_rows=False)
        return _counts(matrix, read_array(group["barcodes"]), features, request)

    parts = {key: cache(partial(table, key)) for key in file if f"{key}/barcodes" in file}
    return cell_contents({"matrix": parts.popitem()[1]} if len(parts) == 1 else {**parts})


def read_tenx_folder(request: Request, stack: ExitStack) -> Contents:
    """The folder, or its matrix, which may have a prefix that the other two files share."""
    from tightframe_cli.io.readers.market import read_market

    given, memo = Path(request.source.name), request.source.memo
    folder, prefix = (given, "") if given.is_dir() else (given.parent, given.name.partition("matrix.mtx")[0])

    def opened(*names: str) -> Request:
        paths = [folder / f"{prefix}{name}{packed}" for name in names for packed in ("", ".gz")]
        if len(found := [path for path in paths if path.is_file()]) != 1:
            raise InputError(f"{folder} needs exactly one {prefix}{' or '.join(names)}, gzipped or not")
        return replace(request, source=stack.enter_context(open_source(str(found[0]))))

    if "counts" not in memo:
        files = (opened("barcodes.tsv"), opened("features.tsv", "genes.tsv"))
        lists = [file.source.path.read_text("utf-8") for file in files]
        barcodes, features = (np.array([line.split("\t") for line in text.splitlines()], object).T for text in lists)
        matrix = read_market(opened("matrix.mtx"), stack).parts[""]().matrix
        memo["counts"] = _counts(matrix, barcodes[0], list(features), request)
    return cell_contents({"matrix": lambda: memo["counts"]})


def _counts(matrix: Any, barcodes: Texts, features: list[Texts], request: Request) -> Table:
    """`features` are ids, and then any names and types. A name that several genes have gets the gene's id."""
    if matrix.shape != (len(features[0]), len(barcodes)):
        raise InputError(
            f"{request.source.name} has a matrix of shape {matrix.shape} for {len(features[0]):,} features and "
            f"{len(barcodes):,} barcodes; take all three from one run"
        )
    types = sorted(set(features[2])) if len(features) > 2 else []
    notes = (f"the features are {' and '.join(types)}, and all add to a cell's depth",) * (len(types) > 1)
    uses = Counter(names := features[:2][-1])
    unique = [name if uses[name] == 1 else f"{name}-{id}" for id, name in zip(features[0], names, strict=True)]
    index = Column.of("barcode", barcodes)
    return Table(len(barcodes), (), index, matrix.transpose(), np.array(unique, object), notes=notes)
