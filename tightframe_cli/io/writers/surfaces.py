"""A mesh with its vertices moved or recoloured, by trimesh, and maps on a surface, by nibabel."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from tightframe_cli.errors import InputError
from tightframe_cli.io.classes import is_text
from tightframe_cli.io.model import Output, ResultBlock, ResultHeader
from tightframe_cli.io.writers import copies


def write_mesh(output: Output, header: ResultHeader, blocks: Iterable[ResultBlock]) -> None:
    import trimesh

    format = output.format
    with copies.open_original(
        replace(header, geometry_source=None), output.template, "obj", "stl", "off", "ply", "gifti", "freesurfer"
    ) as original:
        held = {*"xyz", *("red", "green", "blue") * (format == "obj")}
        if not (original and original.table.geometry) or header.shown or not held >= {*header.column_names()}:
            raise InputError(f"a .{format} file holds only a mesh's own {', '.join(sorted(held))}; write CSV instead")
        cells = {column.name: column.read() for column in original.table.columns if column.name in held}
        faces = original.geometry().shapes
    moved = copies.result_columns(header, blocks, original.order)
    cells |= {name.removesuffix("_denoised"): column for name, column in moved.items()}
    mesh = trimesh.Trimesh(np.column_stack([cells[axis] for axis in "xyz"]), faces, process=False)
    if "red" in cells:
        colours = np.column_stack([cells[name] for name in ("red", "green", "blue")])
        mesh.visual.vertex_colors = colours.round().clip(0, 255).astype(np.uint8)
    mesh.export(output.path, str(format))


def write_gifti(output: Output, header: ResultHeader, blocks: Iterable[ResultBlock]) -> None:
    """An array for each column. Classes that are text go to the label table."""
    from nibabel import gifti

    image, keys = gifti.GiftiImage(), {"": 0}
    for name, cells in copies.result_columns(header, blocks, None).items():
        if is_label := is_text(cells):
            cells = np.array([keys.setdefault(cell, len(keys)) for cell in cells])
        data, intent = (cells.astype(np.int32), "label") if is_label else (cells.astype(np.float32), "none")
        image.add_gifti_data_array(gifti.GiftiDataArray(data, intent, meta={"Name": name}))
    for name, key in keys.items() if len(keys) > 1 else ():
        image.labeltable.labels.append(label := gifti.GiftiLabel(key))
        label.label = name or "???"
    output.path.write_bytes(image.to_bytes())


def write_mgh(output: Output, header: ResultHeader, blocks: Iterable[ResultBlock]) -> None:
    """FreeSurfer's overlay, with a frame for each column."""
    from nibabel import MGHImage

    if header.classes is not None:
        raise InputError("an .mgh file cannot hold classes; write GIFTI (.gii) or CSV instead")
    cells = np.column_stack([*copies.result_columns(header, blocks, None).values()]).astype(np.float32)
    output.path.write_bytes(
        MGHImage(cells[:, None, None] if cells.shape[1] > 1 else cells[:, None], np.eye(4)).to_bytes()
    )
