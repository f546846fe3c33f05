"""Small files in each scientific format, written by that format's own library, with their rows in any order."""

import gzip
from pathlib import Path

import anndata
import h5py
import netCDF4
import networkx as nx
import numpy as np
import pandas as pd
import pyogrio.raw
import rasterio
import scipy.io
import shapely
from scipy import sparse

NY, NX, DAYS = 6, 8, 5
N = NY * NX
ROWS = np.arange(N)
Y, X = np.divmod(ROWS, NX)
LON, LAT = 10 + X / 2, 50 + Y / 2
IDS = np.array([f"s{row:02}" for row in ROWS], object)
RNG = np.random.default_rng(0)
TRUTH = 10.0 + 5 * (X >= NX // 2) + Y / 5
NOISY = TRUTH + RNG.normal(0, 0.5, N)
SERIES = TRUTH[:, None] + np.arange(DAYS) + RNG.normal(0, 0.5, (N, DAYS))
DATES = [f"2020-01-0{day + 1}" for day in range(DAYS)]
GENES = ["CD3E", "CD4", "MS4A1", "NKG7", "LYZ", "GNLY"]
COUNTS = RNG.poisson(np.where((X[:, None] >= NX // 2) == (np.arange(6) % 2), 12, 0.5))
KINDS = np.where(ROWS % 5, "", np.where(X >= NX // 2, "far east", "west")).astype(object)
SQUARES = np.array([[row, row + 1, row + NX + 1, row + NX] for row in ROWS[(X < NX - 1) & (Y < NY - 1)]])
TRIANGLES = np.vstack([SQUARES[:, :3], SQUARES[:, [0, 2, 3]]])
VERTICES = np.column_stack([X, Y, np.zeros(N)]) + RNG.normal(0, 0.05, (N, 3)).round(3)


def save_netcdf(name, format="NETCDF4", /, **variables):
    """Each variable is (dimensions, stored cells) with any attributes."""
    with netCDF4.Dataset(name, "w", format=format) as dataset:
        for key, (dimensions, cells, *attributes) in variables.items():
            cells, attributes = np.asarray(cells), dict(*attributes)
            for dimension, length in zip(dimensions.split(), cells.shape, strict=True):
                if dimension not in dataset.dimensions:
                    dataset.createDimension(dimension, length)
            dtype, fill = str if cells.dtype == object else cells.dtype, attributes.pop("_FillValue", None)
            variable = dataset.createVariable(key, dtype, dimensions.split(), fill_value=fill)
            variable[...] = cells
            variable.setncatts(attributes)
    return name


def save_stations(name="stations.nc", order=ROWS, days=slice(None), format="NETCDF4", **more):
    if format == "NETCDF4":
        ids = {"station": ("station", IDS[order])}
    else:
        ids = {"name": ("station len", IDS[order].astype("S5").view("S1").reshape(N, 5))}
    variables = {
        "lon": ("station", LON[order]),
        "lat": ("station", LAT[order]),
        "time": ("time", 24.0 * np.arange(DAYS)[days], {"units": "hours since 2020-01-01"}),
        "temp": ("time station", SERIES[order][:, days].T, {"units": "degC"}),
    }
    return save_netcdf(name, format, **ids | variables | more)


def save_grid(name="sst.nc", cells=SERIES, ys=slice(None), xs=slice(None), dimensions="time lat lon"):
    cube = np.nan_to_num(cells, nan=-999).T.reshape(-1, NY, NX)[:, ys][:, :, xs].astype("f4")
    if "time" not in dimensions:
        cube = cube[0]
    own = ["time", "lat", "lon"][-cube.ndim :]
    return save_netcdf(
        name,
        time=("time", np.arange(cells.size // N), {"units": "days since 2020-01-01"}),
        lat=("lat", LAT[::NX][ys], {"units": "degrees_north"}),
        lon=("lon", LON[:NX][xs], {"units": "degrees_east"}),
        sst=(
            dimensions,
            cube.transpose([own.index(d) for d in dimensions.split()]),
            {"_FillValue": -999, "units": "K"},
        ),
    )


def save_places(name="places.csv", ids=IDS):
    pd.DataFrame({"id": ids, "x": X, "y": Y}).to_csv(name, index=False)
    return name


def save_features(name, order=ROWS, crs="EPSG:32632", shapes=None, layer=None, encoding=None, **columns):
    shapes = shapely.box(X * 100, Y * 100, X * 100 + 100, Y * 100 + 100) if shapes is None else shapes
    columns = {"id": IDS} | (columns or {"rate": NOISY})
    cells, kind = [column[order] for column in columns.values()], shapes[0].geom_type
    pyogrio.raw.write(
        name,
        shapely.to_wkb(shapes[order]),
        cells,
        list(columns),
        None,
        layer,
        geometry_type=kind,
        crs=crs,
        encoding=encoding,
    )
    return name


def load_features(name, layer=None):
    meta, _, wkb, cells = pyogrio.raw.read(name, layer)
    return meta["crs"], shapely.from_wkb(wkb), pd.DataFrame(dict(zip(meta["fields"], cells, strict=True)))


def save_raster(name="dem.tif", cells=NOISY, north_up=True, crs="EPSG:32632", descriptions=None, **profile):
    cube = cells.T.reshape(-1, NY, NX)[:, :: -1 if north_up else 1]
    transform = rasterio.Affine(10, 0, 500, 0, *((-10, 100 + 10 * NY) if north_up else (10, 100)))
    with rasterio.open(name, "w", "GTiff", NX, NY, len(cube), crs, transform, cube.dtype, **profile) as raster:
        raster.write(cube)
        raster.descriptions = descriptions or raster.descriptions
    return name


def save_gal(name="areas.gal", order=ROWS):
    near = np.abs(X[:, None] - X) + np.abs(Y[:, None] - Y) == 1
    lines = [f"{IDS[row]} {near[row].sum()}\n{' '.join(IDS[near[row]])}\n" for row in order]
    Path(name).write_text(f"0 {N} areas id\n" + "".join(lines))
    return name


def save_network(name, order=ROWS):
    graph = nx.Graph()
    graph.add_nodes_from((IDS[row], {"level": NOISY[row].item()}) for row in order)
    graph.add_edges_from(IDS[TRIANGLES[:, :2]], weight=2.0)
    graph.add_edges_from(IDS[TRIANGLES[:, 1:]], weight=2.0)
    (nx.write_gml if name.endswith(".gml") else nx.write_graphml)(graph, name)
    return name


def make_cells(order=ROWS, kind=sparse.csr_matrix, **obsm):
    obs = pd.DataFrame({"kind": pd.Categorical([kind or None for kind in KINDS]), "level": NOISY}, index=IDS)
    cells = anndata.AnnData(kind(COUNTS.astype(np.float32)), obs, pd.DataFrame(index=GENES), obsm=obsm)
    return cells[order].copy()


def save_cells(name="cells.h5ad", order=ROWS, **options):
    cells = make_cells(order, **options)
    (cells.write_zarr if name.endswith(".zarr") else cells.write_h5ad)(name)
    return name


def save_old_cells(name="old.h5ad", order=ROWS, version="0.6"):
    """As anndata wrote files then: with records, or with data frames that refer to their categories."""
    categories = np.array(["west", "far east"], "S")
    codes = np.select([KINDS == "west", KINDS == "far east"], [0, 1], -1).astype("i1")[order]
    points = np.column_stack([X, Y]).astype("f4")[order]
    with h5py.File(name, "w") as file:
        file["X"] = COUNTS[order].astype("f4")
        if version == "0.6":
            file["obs"] = np.rec.fromarrays([IDS[order].astype("S"), codes], names="index,kind")
            file["var"] = np.rec.fromarrays([np.array(GENES, "S")], names="index")
            file["obsm"] = np.array([(point,) for point in points], [("X_pca", "f4", 2)])
            file["uns/kind_categories"] = categories
            return name
        for key, index, columns in (("obs", IDS[order], ["kind"]), ("var", GENES, [])):
            file[f"{key}/_index"] = np.array(index, h5py.string_dtype())
            marks = {"encoding-type": "dataframe", "encoding-version": "0.1.0", "_index": "_index"}
            file[key].attrs.update(marks | {"column-order": np.array(columns, h5py.string_dtype())})
        file.update({"obs/kind": codes, "obsm/X_pca": points})
        file["obs/__categories/kind"] = categories.astype(str).astype(h5py.string_dtype())
        file["obs/__categories/kind"].attrs["ordered"] = False
        file["obs/kind"].attrs["categories"] = file["obs/__categories/kind"].ref
    return name


def save_tenx(name="counts.h5", order=ROWS, version=3, genes=GENES):
    matrix, ids = sparse.csc_array(COUNTS[order].T), [f"E{number}" for number in range(len(genes))]
    keys = ("features/id", "features/name") if version == 3 else ("genes", "gene_names")
    with h5py.File(name, "w") as file:
        group = file.create_group("matrix" if version == 3 else "GRCh38")
        group.update({key: getattr(matrix, key) for key in ("data", "indices", "indptr", "shape")})
        group.update({"barcodes": IDS[order].astype("S"), keys[0]: np.array(ids, "S"), keys[1]: np.array(genes, "S")})
    return name


def save_tenx_folder(name="filtered", order=ROWS, packed=True, prefix=""):
    (folder := Path(name)).mkdir(exist_ok=True)
    opener, ending = (gzip.open, ".gz") if packed else (open, "")
    with opener(folder / f"{prefix}matrix.mtx{ending}", "wb") as file:
        scipy.io.mmwrite(file, sparse.coo_array(COUNTS[order].T))
    genes = [f"E{number}\t{gene}" + "\tGene Expression" * packed for number, gene in enumerate(GENES)]
    for key, lines in {"barcodes": IDS[order], "features" if packed else "genes": genes}.items():
        with opener(folder / f"{prefix}{key}.tsv{ending}", "wt") as file:
            file.write("\n".join(lines) + "\n")
    return name


def save_loom(name="cells.loom", order=ROWS):
    with h5py.File(name, "w") as file:
        file.update({"matrix": COUNTS[order].T, "row_attrs/Gene": np.array(GENES, "S")})
        file.update({"col_attrs/CellID": IDS[order].astype("S"), "col_attrs/level": NOISY[order]})
        file["col_attrs/place"] = np.column_stack([X, Y])[order]
    return name
