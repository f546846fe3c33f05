"""GeoJSON, GeoPackage, shapefiles, GeoTIFF and neighbour lists."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyogrio
import pytest
import rasterio
import shapely
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from science_files import (
    DATES,
    IDS,
    KINDS,
    LAT,
    LON,
    NOISY,
    NX,
    NY,
    ROWS,
    SERIES,
    TRUTH,
    N,
    X,
    Y,
    load_features,
    save_features,
    save_gal,
    save_grid,
    save_places,
    save_raster,
)
from science_support import mse, read, refusal

KINDS_OF_FILE = ["geojson", "gpkg", "shp"]


@pytest.mark.parametrize("kind", KINDS_OF_FILE)
def test_polygons_in_one_command(tool, kind):
    summary = tool("denoise", save_features(f"a.{kind}"), f"a.{kind}::rate", "-o", f"r.{kind}").stderr
    crs, shapes, table = load_features(f"r.{kind}")
    assert (crs, list(table["id"])) == ("EPSG:32632", list(IDS))
    assert shapely.equals(shapes, load_features(f"a.{kind}")[1]).all()
    assert mse(table["rate_denoi" if kind == "shp" else "rate_denoised"], TRUTH) < mse(NOISY, TRUTH)
    assert ("rate_denoised is rate_denoi" in summary) == (kind == "shp")
    assert_array_equal(read(f"r.{kind}", role="estimate").cells[:, 0], table.iloc[:, -1])


def test_polygons_give_contiguity_and_their_attributes_are_no_coordinates():
    geometry = read(save_features("a.gpkg", lon=NOISY, lat=NOISY, rate=NOISY), "a.gpkg::rate").geometry
    assert_array_equal(geometry.adjacency.toarray(), np.maximum(abs(X[:, None] - X), abs(Y[:, None] - Y)) == 1)
    assert_allclose(geometry.points, np.column_stack([X, Y]) * 100 + 50)
    assert (geometry.lonlat, geometry.unit, len(geometry.shapes)) == (False, "m", N)


@pytest.mark.parametrize("kind", KINDS_OF_FILE)
def test_the_crs_sets_the_metric(kind):
    geometry = read(save_features(f"a.{kind}", crs="EPSG:4326", shapes=shapely.points(LON, LAT))).geometry
    assert (geometry.lonlat, geometry.adjacency) == (True, None)
    assert_array_equal(geometry.points, np.column_stack([LON, LAT]))
    assert not read(save_features(f"b.{kind}", shapes=shapely.points(LON, LAT))).geometry.lonlat


def test_values_from_a_table_go_to_a_copy_of_the_geometry_with_its_other_layers():
    shapes = shapely.box(X, Y, X + 1, Y + 1)
    shapes[3] = None
    save_features("a.gpkg", layer="roads"), save_features("a.gpkg", layer="areas", shapes=shapes, people=ROWS)
    pd.DataFrame({"id": IDS, "cases": NOISY}).drop(3)[::-1].to_csv("v.csv", index=False)
    assert "roads, areas" in refusal("a.gpkg", "v.csv")
    read("a.gpkg::areas", "v.csv", output="r.gpkg")
    table = load_features("r.gpkg", "areas")[2]
    assert_allclose(table["cases_denoised"], np.where(ROWS == 3, np.nan, NOISY + 1))
    assert (table["people"].dtype, len(pyogrio.list_layers("r.gpkg"))) == (np.int64, 2)


def test_the_features_own_ids_are_joined_and_kept():
    points = [{"type": "Point", "coordinates": place} for place in zip(LON, LAT, strict=True)]
    features = [{"type": "Feature", "id": 900 - n, "geometry": p, "properties": {}} for n, p in enumerate(points)]
    Path("a.json").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    pd.DataFrame({"id": 900 - ROWS, "v": NOISY})[::-1].to_csv("v.csv", index=False)
    assert_allclose(read("a.json", "v.csv", output="r.geojson").cells[:, 0], NOISY)
    assert list(load_features("r.geojson")[2]["id"]) == list(900 - ROWS)


def test_a_zipped_shapefile_with_accents():
    Path("folder").mkdir()
    save_features("folder/a.shp", town=np.array(["Köln", "Łódź"] * (N // 2), object))
    found = read(shutil.make_archive("areas", "zip", "folder").rpartition("/")[2], "areas.zip::town", "labels")
    assert list(found.cells[:2, 0]) == ["Köln", "Łódź"]
    save_features("old.shp", encoding="cp1252", town=np.array(["Köln"] * N, object)), Path("old.cpg").unlink()
    assert read("old.shp", "old.shp::town", "labels").cells[0, 0] == "Köln"
    assert "name its .shp" in refusal("folder/a.dbf")


@pytest.mark.parametrize("kind", ["geojson", "gpkg"])
def test_classes_stay_text_beside_their_marks_and_scores(kind):
    read(save_features("a.gpkg", kind=np.where(KINDS == "west", "=1+1", KINDS)), "a.gpkg::kind", "labels", f"r.{kind}")
    table = load_features(f"r.{kind}")[2]
    assert_array_equal(table["kind_predicted"] == "far east", KINDS == "far east")
    assert_array_equal(table["kind_suggested"], KINDS == "")
    assert {"kind_confidence", "kind_suspect", "kind_score_=1+1", "kind_score_far east"} < set(table)


def test_a_raster_in_one_command(tool):
    save_raster(cells=np.where(ROWS == 9, -9999, NOISY * 100).astype("i2"), nodata=-9999)
    with rasterio.open("dem.tif", "r+") as raster:
        raster.scales, transform = [0.01], raster.transform
    tool("denoise", "dem.tif", "dem.tif", "--errors", "-o", "r.tif")
    with rasterio.open("r.tif") as raster:
        assert (raster.crs.to_epsg(), raster.transform) == (32632, transform)
        assert raster.descriptions == ("band_1_denoised", "band_1_error", "band_1_lower", "band_1_upper")
        assert mse(raster.read(1)[::-1].ravel(), TRUTH) < mse(NOISY, TRUTH)
    assert set(read("r.tif", role="estimate").fields) == {"error", "lower", "upper"}


def test_dated_bands_are_a_series_with_land():
    cells = np.where(X[:, None] == 0, np.nan, SERIES)
    found = read(save_raster(cells=cells, descriptions=DATES), output="r.tif")
    assert (found.names, found.columns.times[0], len(found.cells)) == (DATES, 18262, N - NY)
    with rasterio.open("r.tif") as raster:
        assert_array_equal(raster.read()[:, ::-1].reshape(-1, N).T, cells + 1)


def test_a_netcdf_grid_becomes_a_raster_but_scattered_points_do_not():
    read(save_grid(), output="r.tif")
    with rasterio.open("r.tif") as raster:
        assert (raster.crs.to_epsg(), raster.shape) == (4326, (NY, NX))
        assert_allclose(list(raster.sample(zip(LON, LAT, strict=True))), SERIES + 1, rtol=1e-6)
    save_features("a.gpkg", shapes=shapely.points(NOISY, TRUTH))
    assert "--grid" in refusal("a.gpkg", output="r.tif")


@pytest.mark.parametrize("kind", ["nc", "tif", "gpkg"])
def test_a_map_on_a_grid_opens_in_a_gis(tool, kind):
    save_features("a.gpkg", shapes=shapely.points(5e5 + X * 100, 6e6 + Y * 100))
    tool("denoise", "a.gpkg", "a.gpkg::rate", "--grid", 15, "-o", f"map.{kind}")
    names, corners = ["rate", "rate_error", "rate_lower", "rate_upper"], [(5e5 + 10, 6e6 + 10), (5e5 + 690, 6e6 + 490)]
    if kind == "gpkg":
        crs, shapes, table = load_features("map.gpkg")
        found = table[names].values[shapely.STRtree(shapes).nearest(shapely.points(corners))].T
    else:
        found = []
        for number, name in enumerate(names):
            with rasterio.open("map.tif" if kind == "tif" else f"netcdf:map.nc:{name}") as raster:
                crs, band = raster.crs.to_string(), number + 1 if kind == "tif" else 1
                found.append(np.ravel(list(raster.sample(corners, band))))
    estimate, error, lower, upper = found
    assert crs == "EPSG:32632"
    assert_allclose(estimate, TRUTH[[0, -1]], atol=1)
    assert np.all((lower < estimate - error) & (estimate + error < upper))
    again = read(f"map.{kind}", role="estimate")
    assert (again.names, set(again.fields), again.geometry.unit) == (["rate"], {"error", "lower", "upper"}, "m")


def test_estimates_at_given_places_keep_their_ids(tool):
    pd.DataFrame({"id": ["007", "b"], "lon": [10.1, 13.4], "lat": [50.2, 52.3]}).to_csv("at.csv", index=False)
    tool("denoise", save_grid(), "sst.nc::sst", "--at", "at.csv", "-o", "r.nc")
    with xr.open_dataset("r.nc") as result:
        assert (list(result.station), list(result.lon), result.time.dt.day[-1]) == (["007", "b"], [10.1, 13.4], 5)
        assert_allclose(result["sst"][0], TRUTH[[0, -1]], atol=1)
        assert (result["sst_lower"] < result["sst_upper"]).all()


def test_a_neighbour_list(tool):
    pd.DataFrame({"id": IDS, "v": NOISY}).to_csv("v.csv", index=False)
    adjacency = read(save_gal(), "v.csv").geometry.adjacency.toarray()
    assert_array_equal(adjacency, abs(X[:, None] - X) + abs(Y[:, None] - Y) == 1)
    tool("denoise", save_gal(order=ROWS[::-1]), "v.csv", "-o", "r.csv")
    assert mse(pd.read_csv("r.csv", index_col="id")["v"][IDS], TRUTH) < mse(NOISY, TRUTH)
    Path("cut.gal").write_text(Path("areas.gal").read_text()[:-4])
    assert "damaged" in refusal("cut.gal", "v.csv")


def test_a_table_of_points_becomes_a_layer():
    pd.DataFrame({"id": IDS, "v": NOISY}).to_csv("v.csv", index=False)
    read(save_places(), "v.csv", output="r.gpkg")
    _, shapes, table = load_features("r.gpkg")
    assert_array_equal(shapely.get_x(shapes), X)
    assert_allclose(table.set_index("id")["v"][IDS], NOISY + 1)
    assert "coordinates" in refusal(save_gal(), "v.csv", output="r.gpkg")


def test_a_small_raster_that_declares_terabytes_is_refused():
    options = {"dtype": "float32", "sparse_ok": True, "tiled": True, "blockxsize": 2**14, "blockysize": 2**14}
    rasterio.open("a.tif", "w", "GTiff", 10**6, 10**6, 1, transform=rasterio.Affine.scale(2), **options).close()
    assert "declares" in refusal("a.tif")


def test_a_shapefiles_estimate_is_found_whatever_its_name():
    save_features("a.shp", temperatur=NOISY, pop_dens=NOISY)
    read("a.shp", "a.shp::temperatur", output="b.shp")
    read("b.shp", "b.shp::temperatur", output="c.shp")
    for name in "b.shp", "c.shp":
        found = read(name, role="estimate")
        assert found.names == ["temp_denoi"]
        assert_allclose(found.cells[:, 0], NOISY + 1)
