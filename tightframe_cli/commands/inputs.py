"""Opening a command's inputs, after making sure that its output will not harm them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from tightframe_cli.api.stages import Builder
from tightframe_cli.errors import InputError
from tightframe_cli.geometry import Geometry, Stage
from tightframe_cli.io.atomic import check_output
from tightframe_cli.io.inputs import read_geometry, read_tree
from tightframe_cli.io.model import Source
from tightframe_cli.io.options import GeometryOptions
from tightframe_cli.io.sources import open_source
from tightframe_cli.io.store.cache import cached
from tightframe_cli.io.store.stages import is_stage, read_stage


@contextmanager
def open_sources(output: str, *texts: str) -> Iterator[list[Source]]:
    """Each `FILE::selector`. Several may select from the one standard input."""
    with ExitStack() as stack:
        sources: list[Source] = []
        for text in texts:
            name, _, selector = text.partition("::")
            if piped := next(
                (s for s, t in zip(sources, texts, strict=False) if t.partition("::")[0] == name == "-"), None
            ):
                if not (selector or piped.selector):
                    raise InputError("two inputs are both standard input; give one as a file, or select with -::NAME")
                sources.append(Source(piped.name, piped.path, selector or None))
            else:
                sources.append(stack.enter_context(open_source(text)))
        check_output(output, sources)
        yield sources


@contextmanager
def open_geometry(
    output: str, options: GeometryOptions, geometry: str, *others: str
) -> Iterator[tuple[Builder, list[Source]]]:
    """The geometry, read, and the other inputs, opened."""
    tree = [options.frame.tree] if options.frame.tree else []
    with open_sources(output, geometry, *others, *tree) as (source, *rest):
        content: Geometry | Stage
        if not is_stage(source):
            content = read_geometry(source, options.reading, rest[0] if others else None)
        elif options.reading.as_:
            raise InputError(f"--as has no effect on {source}, which already holds a graph; leave it out")
        else:
            content = read_stage(source)
        hierarchy = read_tree(rest.pop(), content.rows, options.reading) if tree else None
        yield Builder(content, options, source, hierarchy, partial(cached, options.cache_dir)), rest
