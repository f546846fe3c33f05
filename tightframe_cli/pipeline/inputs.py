"""Opening a command's inputs, after making sure that its output will not harm them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from tightframe_cli.errors import InputError
from tightframe_cli.files.atomic import check_output
from tightframe_cli.files.model import Source
from tightframe_cli.files.sources import open_source
from tightframe_cli.options import BuildOptions
from tightframe_cli.pipeline.stages import Start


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
    output: str, options: BuildOptions, geometry: str, *others: str
) -> Iterator[tuple[Start, list[Source]]]:
    """The geometry, read, and the other inputs, opened."""
    tree = [options.frame.tree] if options.frame.tree else []
    with open_sources(output, geometry, *others, *tree) as (source, *rest):
        start = Start.read(source, options, rest.pop() if tree else None, rest[0] if others else None)
        yield start, rest
