"""The files beside the values: noise levels, exposures, covariates and new places."""

import numpy as np
import pandas as pd
import pytest
from file_support import NAN, geometry, load, refusal, save
from numpy.testing import assert_array_equal

from tightframe_cli.commands.readings import open_readings
from tightframe_cli.io.inputs import open_columns
from tightframe_cli.io.options import GeometryOptions, InputOptions
from tightframe_cli.io.sources import open_source
from tightframe_cli.io.store.stages import read_stage
from tightframe_cli.options import EstimatorOptions, SideFiles

SITES = "id,east,north,v,sd,people,soil\na,0,0,1.5,0.1,10,clay\nb,1,0,2.5,0.2,20,sand\nc,0,1,3.5,0.3,30,peat\n"


def opened(points, values, sigma=None, **files):
    with open_readings(
        "-", points, values, GeometryOptions(), EstimatorOptions(sigma=sigma), SideFiles(**files)
    ) as found:
        return found


def test_columns_that_options_name_are_neither_coordinates_nor_values():
    files = {"exposure": "s.csv::people", "covariates": "s.csv::soil"}
    found = opened(save("s.csv", SITES), "s.csv::v", "s.csv::sd", **files)
    assert found.builder.content.axes == ("east", "north")
    assert list(opened("s.csv::east,north", "s.csv", "s.csv::sd", **files).columns.names) == ["v"]
    assert_array_equal(found.side.sigma.ravel(), [0.1, 0.2, 0.3])
    assert_array_equal(found.side.exposure, [10, 20, 30])
    assert_array_equal(found.side.covariates, [[1, 0, 0], [0, 0, 1], [0, 1, 0]])


@pytest.mark.parametrize("points", ["s.csv::east,north", "p.npy", "e.edges"])
def test_they_are_joined_by_id_whatever_the_geometry_has(points):
    save("s.csv", SITES), save("e.edges", "c b\nb a\n"), np.save("p.npy", np.eye(3, 2))
    side = opened(points, "s.csv::v", exposure=save("n.csv", "id,n\nc,30\na,10\nb,20\n")).side
    assert_array_equal(side.exposure, [10, 20, 30])
    assert "takes one column" in refusal(opened, points, "s.csv::v", exposure="s.csv::sd,people")


def test_levels_follow_the_names_or_times_of_the_values():
    save("p.csv", "id,x,y\na,0,0\nb,1,0\n"), save("v.csv", "id,u,v\na,1,2\nb,3,4\n")
    assert_array_equal(opened("p.csv", "v.csv", save("sd.csv", "id,v,u\nb,8,7\na,6,5\n")).side.sigma, [[5, 6], [7, 8]])
    save("long.csv", "id,year,v,sd,n\na,2001,1,5,9\nb,2002,4,8,7\na,2002,2,6,9\n")
    assert_array_equal(opened("p.csv", "long.csv::v", "long.csv::sd").side.sigma, [[5, 6], [NAN, 8]])
    assert_array_equal(opened("p.csv", "long.csv::v", exposure="long.csv::n").side.exposure, [9, 7])
    assert "a has another sd" in refusal(opened, "p.csv", "long.csv::v", exposure="long.csv::sd")


def test_new_places_and_their_covariates_are_matched_by_name():
    inputs, files = (
        (f"{save('s.csv', SITES)}::east,north", "s.csv::v"),
        {"covariates": "s.csv::people,soil", "at": "at.csv"},
    )
    save("at.csv", "north,soil,people,east\n0.5,sand,7,0.25\n0.75,clay,8,0.5\n")
    side = opened(*inputs, at_covariates="at.csv", **files).side
    assert_array_equal(side.at.points, [[0.25, 0.5], [0.5, 0.75]])
    assert_array_equal(side.at_covariates, [[7, 0, 0, 1], [8, 1, 0, 0]])
    assert_array_equal(opened(*inputs, **files).side.at_covariates, side.at_covariates)
    assert "lacks people" in refusal(opened, *inputs, at_covariates="at.csv::soil", **files)
    assert "soil=loam" in refusal(
        opened, *inputs, at_covariates=save("c.csv", "people,soil\n1,loam\n2,clay\n"), **files
    )
    assert "name them alike" in refusal(opened, *inputs, at=save("far.csv", "lon,lat\n5,50\n6,51\n"))


def test_a_bare_column_name_is_explained():
    assert "a column is written FILE::people" in refusal(opened, save("s.csv", SITES), "s.csv::v", exposure="people")


def test_only_anndata_can_do_without_values():
    assert "VALUES is missing" in refusal(opened, save("s.csv", SITES), None)


def test_stored_files_keep_what_the_coordinates_mean(tool):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x [km]": rng.random(60), "y [km]": rng.random(60), "v": rng.normal(size=60)})
    table.to_csv("s.csv", index=False)
    tool("build-graph", "s.csv", "-o", "graph.h5")
    with open_source("graph.h5") as source:
        stage = read_stage(source)
    assert (stage.axes, stage.unit) == (("x [km]", "y [km]"), "km")
    for output in ("map.csv", "map.h5"):
        tool("denoise", "graph.h5", "s.csv::v", "--grid", 4, "-o", output)
    mapped = pd.read_csv("map.csv", float_precision="round_trip")
    assert list(mapped) == ["x [km]", "y [km]", "v", "v_error", "v_lower", "v_upper"]
    for output in ("map.csv", "map.h5"):
        found = load(output, output, "estimate")
        assert (found.names, geometry(output).unit) == (["v"], "km")
        assert_array_equal(found.geometry.points, mapped.iloc[:, :2])
        with open_source(output) as source, open_columns(source, "estimate", InputOptions(), None) as columns:
            assert_array_equal(columns.fields["error"](slice(0, 1))[:, 0], mapped["v_error"])
