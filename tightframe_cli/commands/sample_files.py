"""The files of `sample`, in the layouts that users' own data have."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from tightframe_cli.evaluation.samples import CellCounts, Districts, SeaGrid, Table


def write_sample_file(path: Path, content: Table | Districts | CellCounts | SeaGrid) -> None:
    if isinstance(content, Districts):
        rows = pd.DataFrame(content.attributes).to_dict("records")
        shapes = [{"type": "Polygon", "coordinates": [outline.tolist()]} for outline in content.outlines]
        features = [{"type": "Feature", "properties": r, "geometry": s} for r, s in zip(rows, shapes, strict=True)]
        path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    elif isinstance(content, CellCounts):
        from anndata import AnnData

        cells = pd.DataFrame({"label": pd.Categorical(content.labels)}, content.barcodes)
        genes = pd.DataFrame(index=content.genes)
        AnnData(csr_matrix(content.counts), cells, genes, obsm={"X_umap": content.layout}).write_h5ad(path)
    elif isinstance(content, SeaGrid):
        _write_grid(path, content)
    else:
        pd.DataFrame(content).to_csv(path, index=False)


def _write_grid(path: Path, grid: SeaGrid) -> None:
    from netCDF4 import Dataset

    units = {"time": "days since 2024-06-01", "lat": "degrees_north", "lon": "degrees_east", "sst": "degC"}
    axes = {"time": np.arange(len(grid.temperatures)), "lat": grid.latitudes, "lon": grid.longitudes}
    with Dataset(path, "w") as file:
        for name, steps in axes.items():
            file.createDimension(name, len(steps))
            file.createVariable(name, "f8", (name,))[:] = steps
        file.createVariable("sst", "f4", tuple(axes), fill_value=-999)[:] = np.ma.masked_invalid(grid.temperatures)
        for name, unit in units.items():
            file[name].units = unit
