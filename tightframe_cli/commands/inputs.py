"""Opening a command's inputs, after making sure that its output will not harm them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from tightframe_cli.api.stages import Builder
from tightframe_cli.errors import InputError
from tightframe_cli.geometry import Geometry, Stage
from tightframe_cli.io.atomic import check_output
from tightframe_cli.io.inputs import read_geometry, read_tree
from tightframe_cli.io.model import Columns, ResultHeader, Source
from tightframe_cli.io.options import GeometryOptions
from tightframe_cli.io.sources import open_inputs
from tightframe_cli.io.store.cache import cached
from tightframe_cli.io.store.stages import is_stage, read_stage


@contextmanager
def open_sources(output: str, *texts: str) -> Iterator[list[Source]]:
    """Each `FILE::selector`. Several may select from the one standard input."""
    with open_inputs(*texts) as sources:
        check_output(output, sources)
        yield sources


@contextmanager
def open_geometry(
    output: str, options: GeometryOptions, geometry: str, *others: str
) -> Iterator[tuple[Builder, list[Source]]]:
    """The geometry, read, and the other inputs, opened."""
    tree = [options.frame.tree] if options.frame.tree else []
    with open_sources(output, geometry, *others, *tree) as (source, *rest):
        rest = [replace(file, coordinates=source.selector) if file.path == source.path else file for file in rest]
        content: Geometry | Stage
        if not is_stage(source):
            content = read_geometry(source, options.reading, rest[0] if others else None)
        elif options.reading.as_:
            raise InputError(f"--as has no effect on {source}, which already holds a graph; leave it out")
        else:
            content = read_stage(source)
        hierarchy = read_tree(rest.pop(), content.rows, options.reading) if tree else None
        yield Builder(content, options, source, hierarchy, partial(cached, options.cache_dir)), rest


def result_header(builder: Builder, columns: Columns, options: Mapping[str, Any], fingerprint: str) -> ResultHeader:
    """That of a result for these columns, with what a writer needs to put it in their layout, or on the geometry."""
    kept = {name: getattr(columns, name) for name in ("names", "flat", "classes", "times", "unit", "layout", "taken")}
    if isinstance(builder.content, Stage):
        kept["geometry"] = builder.content.places()
    else:
        kept |= {"geometry": builder.content, "geometry_source": builder.source}
    return ResultHeader(columns.rows, columns.count, options, fingerprint, **kept)
