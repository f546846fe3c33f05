"""netCDF stations and grids, by dimension name."""

import os

import h5py
import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from science_files import (
    DATES,
    DAYS,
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
    save_grid,
    save_netcdf,
    save_places,
    save_stations,
)
from science_support import mse, read, refusal

PLACES = {"lon": ("station", LON), "lat": ("station", LAT)}
FORMATS = ["NETCDF4", "NETCDF4_CLASSIC", "NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"]


@pytest.mark.parametrize("format", FORMATS)
def test_stations_are_joined_by_their_names_and_written_back(format):
    save_stations(order=ROWS[::-1], format=format)
    found = read(save_places(), "stations.nc::temp", output="r.nc")
    assert (found.ids, found.names, found.columns.unit) == (list(IDS), DATES, "degC")
    assert_array_equal(found.columns.times, 18262 + np.arange(DAYS))
    assert_array_equal(found.cells, SERIES)
    with netCDF4.Dataset("r.nc") as copy:
        assert (copy.data_model, copy["temp_denoised"].units) == (format, "degC")
        assert_array_equal(copy["temp_denoised"][:], copy["temp"][:] + 1)


def test_a_square_table_of_times_by_stations_is_turned_by_name():
    cells = np.arange(N * N, dtype=float).reshape(N, N)
    save_netcdf("a.nc", **PLACES, t=("time station", cells.T), u=("station time", cells))
    for name in "tu":
        assert_array_equal(read("a.nc::lon,lat", f"a.nc::{name}").cells, cells)


@pytest.mark.parametrize("dimensions", ["lat lon", "lon lat"])
@pytest.mark.parametrize("geometry", ["sst.nc", "sst.nc::lon,lat", "other.nc", "other.nc::lat,lon"])
def test_a_grid_has_a_point_for_each_cell(geometry, dimensions):
    save_grid(cells=NOISY, dimensions=dimensions), save_grid("other.nc")
    found = read(geometry, "sst.nc::sst")
    assert found.geometry.lonlat
    assert_array_equal(found.geometry.points, np.column_stack([LON, LAT]))
    assert_allclose(found.cells[:, 0], NOISY, rtol=1e-6)


def test_a_square_grid_is_not_its_diagonal():
    save_netcdf("a.nc", lat=("lat", [1.0, 2, 3]), lon=("lon", [4.0, 5, 6]), t=("lat lon", np.eye(3)))
    assert len(read("a.nc::lon,lat", "a.nc::t").geometry.points) == 9


def test_a_curvilinear_grid_in_a_group_with_a_single_depth():
    grid = {"nav_lon": ("j i", (LON + Y / 10).reshape(NY, NX)), "nav_lat": ("j i", LAT.reshape(NY, NX))}
    with netCDF4.Dataset(save_netcdf("a.nc", **grid, depth=("depth", [0.5])), "a") as dataset:
        dataset.createVariable("/ocean/salt", "f8", ("depth", "i", "j"))[:] = NOISY.reshape(1, NY, NX).swapaxes(1, 2)
    found = read("a.nc", output="r.nc")
    assert_array_equal(found.geometry.points[:, 0], LON + Y / 10)
    assert_array_equal(found.cells[:, 0], NOISY)
    with netCDF4.Dataset("r.nc") as copy:
        assert_array_equal(copy["ocean/salt_denoised"][:], copy["ocean/salt"][:] + 1)


def test_clouds_are_filled_and_land_stays_masked(tool):
    land, cloud = (X < 2) & (Y < 3), np.random.default_rng(1).random(SERIES.shape) < 0.15
    save_grid(cells=np.where(land[:, None] | cloud, np.nan, SERIES), ys=slice(None, None, -1))
    assert "Masked: 6 of 48 cells" in tool("denoise", "sst.nc", "sst.nc::sst", "--errors", "-o", "clean.nc").stderr
    with xr.open_dataset("clean.nc") as clean:
        estimate, error = (
            clean[name].sortby("lat").values.reshape(DAYS, N).T for name in ("sst_denoised", "sst_error")
        )
        assert clean["sst"].isnull().sum() == (land[:, None] | cloud).sum()
    assert_array_equal(np.isnan(estimate), np.tile(land[:, None], DAYS))
    assert mse(estimate[~land], TRUTH[~land, None] + np.arange(DAYS)) < 0.25
    found = read("clean.nc", role="estimate")
    assert (found.names, found.cells.shape) == (DATES, (N - 6, DAYS))
    assert_allclose(np.sort(found.fields["error"], axis=None), np.sort(error[~land], axis=None))


def test_without_a_time_axis_every_masked_cell_is_filled(tool):
    save_grid(cells=np.where(X < 1, np.nan, NOISY), dimensions="lon lat")
    tool("denoise", "sst.nc", "sst.nc::sst", "-o", "clean.nc")
    with xr.open_dataset("clean.nc") as clean:
        assert clean["sst_denoised"].dims == ("lon", "lat")
        assert mse(clean["sst_denoised"].values.T.ravel(), TRUTH) < 0.25


def test_classic_station_series_in_one_command(tool):
    tool("denoise", save_stations(format="NETCDF3_CLASSIC"), "stations.nc::temp", "-o", "clean.nc")
    with xr.open_dataset("clean.nc") as clean:
        assert mse(clean["temp_denoised"].T, TRUTH[:, None] + np.arange(DAYS)) < 0.2


@pytest.mark.parametrize(
    ("dtype", "stored", "attributes"),
    [
        ("f4", netCDF4.default_fillvals["f4"], {}),
        ("i2", netCDF4.default_fillvals["i2"], {"scale_factor": 0.01}),
        ("f4", 326.9, {"valid_range": np.array([-60, 60], "f4")}),
        ("f4", -99, {"missing_value": np.float32(-99)}),
        ("i2", -1, {"_FillValue": -1, "_Unsigned": "true", "scale_factor": 0.0004}),
    ],
)
def test_conventions_are_those_that_netcdf4_reads(dtype, stored, attributes):
    cells = (NOISY / attributes.get("scale_factor", 1)).astype(int if dtype == "i2" else float).astype(dtype)
    cells[5] = stored
    save_netcdf("a.nc", **PLACES, t=("station", cells, attributes))
    assert_allclose(read("a.nc::lon,lat", "a.nc::t").cells[:, 0], np.where(ROWS == 5, np.nan, NOISY), atol=0.01)


@pytest.mark.parametrize("geometry", ["a.nc", "a.nc::lon,lat"])
def test_radians_become_degrees(geometry):
    places = {name: ("station", np.radians(cells), {"units": "rad"}) for name, (_, cells) in PLACES.items()}
    save_netcdf("a.nc", **places, t=("station", NOISY))
    assert_allclose(read(geometry, "a.nc::t").geometry.points, np.column_stack([LON, LAT]))


def test_several_variables_some_times_and_a_second_run(caplog):
    save_stations(days=slice(None, None, -1), a=("station", NOISY), b=("station", TRUTH))
    read("stations.nc", "stations.nc::a,b", output="r.nc")
    read("r.nc", f"r.nc::temp/{DATES[1]},{DATES[3]},{DATES[4]}", output="s.nc")
    read("s.nc", "s.nc::a", output="t.nc")
    assert "a_denoised replaces" in caplog.text
    with xr.open_dataset("t.nc") as copy:
        assert_array_equal(copy["b_denoised"], TRUTH + 1)
        assert_array_equal(copy["temp_denoised"].sortby("time").T, SERIES + np.array([np.nan, 1, np.nan, 1, 1]))


def test_a_table_becomes_a_file_of_stations():
    pd.DataFrame(SERIES.T, pd.Index(DATES, name="date"), IDS).to_csv("wide.csv")
    read(save_places(), "wide.csv", output="r.nc")
    with xr.open_dataset("r.nc") as result:
        assert_allclose(result["estimate"].sel(station="s09", time=DATES[2]), SERIES[9, 2] + 1)
        assert_array_equal(result["estimate"].x, X)


def test_classes_are_flags_with_their_marks_and_scores():
    read(save_stations(kind=("station", KINDS)), "stations.nc::kind", "labels", "r.nc")
    with xr.open_dataset("r.nc") as copy:
        assert copy["kind_predicted"].flag_meanings == "far_east west"
        assert_array_equal(copy["kind_score_west"] > 0.5, KINDS == "west")
        assert {"kind_confidence", "kind_suspect", "kind_suggested", "kind_labelled"} < set(copy)
    assert set(read("r.nc", role="estimate").cells.ravel()) == {"far_east", "west"}


def test_plain_matrices_are_read_as_in_any_hdf5_file():
    points = np.column_stack([X, Y, X * Y]).astype(float)
    save_netcdf("a.nc", points=("n d", points), values=("n", NOISY))
    assert_array_equal(read("a.nc").geometry.points, points)
    save_netcdf("b.nc", **PLACES, features=("station d", points), t=("station", NOISY))
    assert_array_equal(read("b.nc::features", "b.nc::t").geometry.points, points)


def test_a_coordinate_that_is_the_value_is_no_coordinate():
    save_netcdf("a.nc", x=("n", LON), y=("n", NOISY))
    for geometry in ("a.nc", "a.nc::x"):
        assert_array_equal(read(geometry, "a.nc::y").geometry.points, LON[:, None])
    save_netcdf("b.nc", x=("n d", SERIES), y=("n", NOISY))
    assert_array_equal(read("b.nc::x", "b.nc::y").geometry.points, SERIES)


def test_the_ids_are_those_that_the_other_input_has():
    save_stations(order=ROWS[::-1], station=("station", ROWS), code=("station", IDS[::-1]))
    assert_array_equal(read(save_places(), "stations.nc::temp").cells, SERIES)


@pytest.mark.parametrize(
    ("units", "calendar", "second"),
    [
        ("days since 1850-01-01", "360_day", "1850-02-01"),
        ("seconds since 1970-01-01T00:00:00Z", "gregorian", "1970-01-01T00:00:30"),
        ("months since 1990-01-01", "standard", "30"),
        ("days since 2000", "standard", "30"),
    ],
)
def test_times_are_dates_where_their_units_allow(units, calendar, second):
    save_stations(time=("time", 30 * np.arange(DAYS), {"units": units, "calendar": calendar}))
    assert read("stations.nc", "stations.nc::temp").names[1] == second


def test_records_are_a_table():
    records = np.rec.fromarrays([LON, LAT, NOISY], names="lon,lat,t")
    with netCDF4.Dataset(save_netcdf("a.nc", n=("n", ROWS)), "a") as dataset:
        dataset.createVariable("survey", dataset.createCompoundType(np.dtype(records.dtype.descr), "r"), "n")[:] = (
            records
        )
    assert_array_equal(read("a.nc::survey/lon,lat", "a.nc::survey/t").cells[:, 0], NOISY)


def test_what_cannot_be_one_table_is_refused_with_its_cause():
    assert "varies along" in refusal(save_stations(t=("time z station", np.ones((DAYS, 2, N)))), "stations.nc::t")
    assert "repeated" in refusal(save_stations(days=[0, 1, 1]), "stations.nc::temp")
    ragged = {"size": ("station", np.ones(N, "i4"), {"sample_dimension": "obs"}), "t": ("obs", NOISY[::-1])}
    assert "ragged" in refusal(save_netcdf("a.nc", **PLACES, **ragged), "a.nc::t")


@pytest.mark.parametrize("format", FORMATS)
def test_a_truncated_file_is_damaged(format):
    os.truncate(save_stations(format=format), os.path.getsize("stations.nc") - (1500 if "DATA" in format else 8))
    assert "damaged" in refusal("stations.nc", "stations.nc::temp")


def test_a_small_file_that_declares_terabytes_is_refused():
    with netCDF4.Dataset(save_grid(), "a") as dataset:
        dataset.createDimension("day", 10**11)
        dataset.createVariable("huge", "f4", ("day", "lat", "lon"), chunksizes=(1, NY, NX))
    assert "declares" in refusal("sst.nc", "sst.nc::huge")


def test_an_hdf5_result_of_a_grid_has_a_row_for_each_cell():
    read(save_grid(), output="r.h5")
    with h5py.File("r.h5") as file:
        assert (file["estimate"].shape, file["ids"][1]) == ((N, DAYS), b"10.5 50")


def test_a_single_time_cannot_tell_land_from_clouds():
    save_grid(cells=np.where(X < 2, np.nan, SERIES[:, 0])[:, None])
    assert np.isnan(read("sst.nc", "sst.nc::sst").cells).sum() == np.sum(X < 2)
