"""Meshes, cortical surfaces and networks."""

import os
from pathlib import Path

import h5py
import networkx as nx
import nibabel
import numpy as np
import pandas as pd
import pytest
import trimesh
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from nibabel import freesurfer, gifti
from numpy.testing import assert_allclose, assert_array_equal
from plyfile import PlyData, PlyElement
from science_files import IDS, KINDS, NOISY, NX, ROWS, SERIES, SQUARES, TRIANGLES, TRUTH, VERTICES, N, save_network
from science_support import mse, read, refusal

SIDES = np.zeros((N, N))
SIDES[TRIANGLES, np.roll(TRIANGLES, 1, axis=1)] = SIDES[np.roll(TRIANGLES, 1, axis=1), TRIANGLES] = 1


def save_mesh(name, kind=None, order=ROWS):
    trimesh.Trimesh(VERTICES[order], np.argsort(order)[TRIANGLES], process=False).export(name, kind)
    return name


def save_gifti(name, *arrays):
    gifti.GiftiImage(darrays=[gifti.GiftiDataArray(*array[:2], meta=dict(*array[2:])) for array in arrays]).to_filename(
        name
    )
    return name


def save_surface(name, order=ROWS):
    vertices, triangles = VERTICES[order].astype("f4"), np.argsort(order)[TRIANGLES].astype("i4")
    if name.endswith(".gii"):
        return save_gifti(name, (vertices, "pointset"), (triangles, "triangle"))
    freesurfer.write_geometry(name, vertices, triangles)
    return name


@pytest.mark.parametrize("name", ["a.ply", "a.obj", "a.off", "a.stl", "a.gii", "lh.pial"])
@settings(max_examples=3, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(order=st.permutations(range(N)))
def test_shuffled_vertices_give_each_place_the_same_value_and_neighbours(name, order):
    save = save_surface if name in ("a.gii", "lh.pial") else save_mesh
    found = read(save(name, order=np.array(order)), f"{name}::z")
    rows = np.rint(found.geometry.points).astype(int) @ [1, NX]
    assert_allclose(found.cells[:, 0], VERTICES[rows, 2], atol=1e-6)
    assert_array_equal(found.geometry.adjacency.toarray(), SIDES[rows][:, rows])


@pytest.mark.parametrize(("name", "kind"), [(f"a.{k}", k) for k in ("obj", "off", "stl", "ply")] + [("a", "stl_ascii")])
def test_a_mesh_is_its_distinct_vertices_and_their_sides(name, kind):
    geometry = read(save_mesh(name, kind), f"{name}::z").geometry
    order = np.linalg.norm(geometry.points[:, None] - VERTICES[:, :2], axis=2).argmin(axis=1)
    assert_array_equal(order, list(dict.fromkeys(TRIANGLES.ravel())) if "stl" in kind else ROWS)
    assert_array_equal(geometry.adjacency.toarray(), SIDES[order][:, order])
    assert_array_equal(order[geometry.shapes], TRIANGLES)


def test_textures_materials_and_unused_vertices_do_not_renumber_an_obj_file():
    lines = ["# a scan", "mtllib a.mtl", *(f"v {x} {y} {z}" for x, y, z in VERTICES), "vt 0 0", "vt 1 1", "vn 0 0 1"]
    for number, face in enumerate(TRIANGLES[5:]):
        lines += [f"usemtl m{number % 3}", "f " + " ".join(f"{corner + 1}/{number % 2 + 1}/1" for corner in face)]
    Path("scan").write_text("\n".join(lines))
    np.save("v.npy", NOISY)
    geometry = read("scan", "v.npy").geometry
    assert_array_equal(geometry.points, VERTICES)
    assert_array_equal(geometry.shapes, TRIANGLES[5:])


def test_an_obj_file_with_colours_or_without_faces():
    text = "".join(f"v {x} {y} {z} 0.2 0.4 0.6\n" for x, y, z in VERTICES)
    Path("cloud.obj").write_text(text)
    assert read("cloud.obj", "cloud.obj::red").geometry.adjacency is None
    Path("a.obj").write_text(text + "".join("f {} {} {} {}\n".format(*square + 1) for square in SQUARES))
    read("a.obj", "a.obj::red,blue", output="r.obj")
    assert_array_equal(trimesh.load("r.obj", process=False).visual.vertex_colors[0, :3], [52, 102, 154])


@pytest.mark.parametrize("kind", ["ply", "obj", "stl", "off"])
def test_a_meshs_own_positions_are_smoothed(tool, kind):
    tool("denoise", save_mesh(f"a.{kind}"), f"a.{kind}::x,y,z", "-o", f"r.{kind}")
    mesh = trimesh.load(f"r.{kind}")
    assert mesh.faces.shape == TRIANGLES.shape
    assert mse(mesh.vertices[:, 2], 0) < 0.5 * mse(VERTICES[:, 2], 0)


def test_own_positions_are_smoothed_as_with_the_sides_for_an_edge_list(tool):
    np.savetxt("a.edges", np.argwhere(np.triu(SIDES)), "%d")
    np.save("v.npy", VERTICES.astype("f4"))
    tool("denoise", "a.edges", "v.npy", "-o", "edges.h5")
    tool("denoise", save_mesh("a.ply"), "a.ply::x,y,z", "-o", "mesh.h5")
    with h5py.File("edges.h5") as edges, h5py.File("mesh.h5") as mesh:
        assert_allclose(mesh["estimate"], edges["estimate"], atol=0.01)


@pytest.mark.parametrize("text", [False, True])
def test_ply_with_an_accent_and_faces_of_several_sizes(text):
    vertices = np.rec.fromarrays([*VERTICES.T, NOISY], names="x,y,z,level")
    faces = np.array([(face,) for face in (*TRIANGLES[:4], *SQUARES[4:])], [("vertex_indices", object)])
    PlyData([PlyElement.describe(vertices, "vertex"), PlyElement.describe(faces, "face")], text).write("a.ply")
    Path("a.ply").write_bytes(Path("a.ply").read_bytes().replace(b"element", "comment by José\nelement".encode(), 1))
    found = read("a.ply", output="r.ply")
    assert (found.names, len(found.geometry.shapes)) == (["level"], 2 * len(SQUARES) - 4)
    assert "José".encode() in Path("r.ply").read_bytes()
    assert_allclose(read("r.ply").cells[:, 0], NOISY + 1)


@pytest.mark.parametrize("name", ["a.stl", "a.off", "a.ply"])
def test_a_truncated_mesh_is_damaged(name):
    os.truncate(save_mesh(name), os.path.getsize(name) - 100)
    assert "damaged" in refusal(name, f"{name}::z")


def test_gifti_in_one_command(tool):
    save_gifti("a.func.gii", *((column.astype("f4"), "none", {"Name": f"t{n}"}) for n, column in enumerate(SERIES.T)))
    tool("denoise", save_surface("a.surf.gii"), "a.func.gii", "-o", "r.func.gii")
    first, *rest = nibabel.load("r.func.gii").darrays
    assert (first.meta["Name"], len(rest)) == ("t0", 4)
    assert mse(first.data, TRUTH) < mse(SERIES[:, 0], TRUTH)


def test_freesurfer_in_one_command(tool):
    freesurfer.write_morph_data("lh.thickness", NOISY)
    tool("denoise", save_surface("lh.pial"), "lh.thickness", "-o", "r.mgh")
    assert mse(nibabel.load("r.mgh").get_fdata().ravel(), TRUTH) < mse(NOISY, TRUTH)


def test_freesurfers_overlays_and_annotations():
    nibabel.MGHImage(SERIES.astype("f4")[:, None, None], np.eye(4)).to_filename("a.mgz")
    found = read(save_surface("lh.pial"), "a.mgz")
    assert_allclose(found.cells, SERIES, rtol=1e-6)
    assert_array_equal(found.geometry.adjacency.toarray(), SIDES)
    codes = np.select([KINDS == "west", KINDS == "far east"], [0, 1], -1)
    freesurfer.write_annot("lh.a.annot", codes, np.array([[1, 2, 3, 0], [4, 5, 6, 0]]), ["west", "far east"])
    assert_array_equal(read("lh.pial", "lh.a.annot", "labels", "r.label.gii").cells[:, 0], KINDS)
    image = nibabel.load("r.label.gii")
    assert image.labeltable.get_labels_as_dict()[image.darrays[0].data[0]] == "west"
    nibabel.MGHImage(np.ones((2, 4, 6), "f4"), np.eye(4)).to_filename("volume.mgz")
    assert "is a volume" in refusal("lh.pial", "volume.mgz")


@pytest.mark.parametrize(("name", "load"), [("a.graphml", nx.read_graphml), ("a.gml", nx.read_gml)])
def test_a_network_in_one_command(tool, name, load):
    tool("denoise", save_network(name), f"{name}::level", "-o", f"r{name}")
    graph = load(f"r{name}")
    assert nx.utils.edges_equal(graph.edges(data=True), load(name).edges(data=True))
    assert mse([graph.nodes[node]["level_denoised"] for node in IDS], TRUTH) < mse(NOISY, TRUTH)
    assert set(read(name).geometry.adjacency.data) == {2}


def test_gml_with_repeated_edges_and_no_labels():
    nodes = "".join(f'node [ id {n} kind "é{n % 2}" ]\n' for n in (7, 8, 9))
    Path("net").write_text(
        f'Creator "x"\ngraph\n[\n{nodes}' + "edge [ source 7 target 9 value 3 ]\n" * 2 + "]", "utf-8"
    )
    found = read("net", "net::kind", "labels", "r.gml")
    assert (found.ids, found.geometry.adjacency.max(), found.cells[0, 0]) == (["7", "8", "9"], 6, "é1")
    assert nx.read_gml("r.gml").nodes["8"].keys() > {"kind_predicted", "kind_confidence", "kind_suspect"}


def test_values_from_a_table_go_to_the_networks_nodes():
    pd.DataFrame({"id": IDS, "v": TRUTH})[::-1].to_csv("v.csv", index=False)
    read(save_network("a.graphml"), "v.csv", output="r.graphml")
    assert_allclose([nx.read_graphml("r.graphml").nodes[node]["v_denoised"] for node in IDS[:9]], TRUTH[:9] + 1)
