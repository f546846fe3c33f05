"""What holds for each scientific format alike."""

import gzip
import os
import resource
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import science_files as files
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from science_files import COUNTS, DAYS, IDS, NOISY, NX, NY, SERIES, N
from science_support import read, refusal

from tightframe_cli.io.readers.registry import READERS

WITH_IDS = {  # the file's name, its maker, the selector of its values, and those by id
    "a.nc": (files.save_stations, "::temp", SERIES),
    "classic.nc": (partial(files.save_stations, format="NETCDF3_CLASSIC"), "::temp", SERIES),
    "a.geojson": (files.save_features, "::rate", NOISY),
    "a.gpkg": (files.save_features, "::rate", NOISY),
    "a.shp": (files.save_features, "::rate", NOISY),
    "a.graphml": (files.save_network, "::level", NOISY),
    "a.gml": (files.save_network, "::level", NOISY),
    "a.h5ad": (files.save_cells, "::X", COUNTS),
    "old.h5ad": (files.save_old_cells, "::X", COUNTS),
    "a.zarr": (files.save_cells, "::X", COUNTS),
    "a.h5": (files.save_tenx, "", COUNTS),
    "folder": (files.save_tenx_folder, "", COUNTS),
    "a.loom": (files.save_loom, "", COUNTS),
}
SINGLE_FILES = [name for name in WITH_IDS if name not in ("a.shp", "a.zarr", "folder")]
shuffling = settings(max_examples=4, suppress_health_check=[HealthCheck.function_scoped_fixture])
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("name", WITH_IDS)
@shuffling
@given(order=st.permutations(range(N)))
def test_shuffled_rows_give_each_id_the_same_values(name, order):
    save, selector, expected = WITH_IDS[name]
    found = read(files.save_places(), save(name, np.array(order)) + selector)
    assert found.ids == list(IDS)
    assert_allclose(found.cells.reshape(expected.shape), expected)


@shuffling
@given(ys=st.permutations(range(NY)), xs=st.permutations(range(NX)), axes=st.permutations(["time", "lat", "lon"]))
def test_a_shuffled_grid_gives_each_cell_the_same_values(ys, xs, axes):
    found = read(files.save_grid("places.nc"), files.save_grid(ys=ys, xs=xs, dimensions=" ".join(axes)), output="r.nc")
    assert_allclose(found.cells, SERIES, rtol=1e-6)
    assert_allclose(read("places.nc", "r.nc::sst_denoised").cells, SERIES + 1, rtol=1e-6)


@shuffling
@given(days=st.permutations(range(DAYS)))
def test_shuffled_times_give_each_time_the_same_values(days):
    assert_allclose(read(files.save_stations(days=days), "stations.nc::temp").cells, SERIES)


@shuffling
@given(order=st.permutations(range(N)))
def test_a_shuffled_neighbour_list_gives_each_area_the_same_neighbours(order):
    files.save_features("a.gpkg")
    shuffled, plain = (read(files.save_gal(order=rows), "a.gpkg::rate").geometry for rows in (order, range(N)))
    assert_allclose(shuffled.adjacency.toarray(), plain.adjacency.toarray()[order][:, order])
    assert list(shuffled.rows.ids) == list(IDS[order])


def test_a_flipped_raster_gives_each_pixel_the_same_value():
    assert_allclose(read(files.save_raster("flipped.tif", north_up=False), files.save_raster()).cells[:, 0], NOISY)


@pytest.mark.parametrize("name", SINGLE_FILES)
def test_the_format_is_told_by_content_and_half_a_file_is_damaged(name):
    save, selector, expected = WITH_IDS[name]
    Path("packed").write_bytes(gzip.compress(Path(save(name)).read_bytes()))
    assert_allclose(read(files.save_places(), "packed" + selector).cells.reshape(expected.shape), expected)
    os.truncate(name, os.path.getsize(name) // 2)
    assert "damaged" in refusal("places.csv", name + selector)


@pytest.mark.parametrize("name", ["a.nc", "a.gpkg", "a.shp", "a.geojson", "a.graphml", "a.h5ad", "a.tif"])
def test_a_failure_while_writing_leaves_the_old_output(name, monkeypatch):
    save, selector, _ = WITH_IDS.get(name, (files.save_raster, "", None))
    save(name), Path(f"r{name}").write_text("old")
    before = sorted(os.listdir())
    monkeypatch.setattr("science_support._block", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        read(name, name + selector, output=f"r{name}")
    assert (sorted(os.listdir()), Path(f"r{name}").read_text()) == (before, "old")


@pytest.mark.parametrize("name", ["a.nc", "classic.nc", "a.gpkg", "a.shp", "a.geojson", "a.tif"])
def test_a_full_disk_is_an_error_and_leaves_no_output(name):
    save, selector, _ = WITH_IDS.get(name, (files.save_raster, "", None))
    read(save(name), name + selector, output=f"whole-{name}")
    before, limits = sorted(os.listdir()), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize(f"whole-{name}") - 200, limits[1]))
    try:
        message = refusal(name, name + selector, output=f"r{name}")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert ("cannot be written" in message, sorted(os.listdir())) == (True, before)


@pytest.mark.parametrize(("name", "library", "extra"), [("a.gpkg", "pyogrio", "gis"), ("a.gml", "networkx", "network")])
def test_a_missing_library_is_named_with_its_extra(name, library, extra, monkeypatch):
    WITH_IDS[name][0](name)
    monkeypatch.setitem(sys.modules, library, None)
    for reader in READERS.values():
        if reader.extra == extra:
            monkeypatch.delitem(sys.modules, f"tightframe_cli.io.readers.{reader.function.split('.')[0]}", False)
    assert f"[{extra}]" in refusal(name)


@pytest.mark.parametrize(
    ("name", "start", "title"),
    [
        ("a.grib2", b"GRIB\0\0\0\2", "GRIB"),
        ("a.nii", bytes(344) + b"n+1\0", "NIfTI"),
        ("a.vtk", b"# vtk DataFile Version 2.0\n", "VTK"),
        ("a.asc", b"ncols 4\nnrows 6\n", "Esri ASCII grid"),
        ("a.gml", b'<?xml version="1.0"?>\n<a xmlns:gml="http://www.opengis.net/gml">', "Geography Markup Language"),
        ("a.net", b"*Vertices 3\n", "Pajek"),
        ("a.json", b'[{"x": 1}]', "JSON but not GeoJSON"),
    ],
)
def test_a_known_format_that_is_not_read_is_named(name, start, title):
    Path(name).write_bytes(start)
    assert title in refusal(name)


@pytest.mark.parametrize("text", ["OFF\n1\n2\n3\n", "v\n1\n2\n3\n", "GRIB\n1\n2\n3\n", "LASF\n1\n2\n3\n"])
def test_a_table_that_begins_like_another_format_is_a_table(text):
    Path("a.csv").write_text(text)
    np.save("p.npy", np.eye(3, 2))
    assert_allclose(read("p.npy", "a.csv").cells[:, 0], [1, 2, 3])
