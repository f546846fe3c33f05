"""Turning a plain function into a command.

A parameter whose type is a group of options stands for all of the group's fields, and one without typer's annotation
is looked up in `cli.options`. Every command also gets `--threads` and `-q`.
"""

import inspect
from collections.abc import Callable, Collection, Iterator
from dataclasses import fields
from typing import Annotated, Any, get_origin

from tightframe_cli.cli.options import declare
from tightframe_cli.cli.startup import keep_freed_memory
from tightframe_cli.cli.terminal import running
from tightframe_cli.options import Options


def command(*, without: Collection[str] = ()) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """`without` names the fields, or the groups within groups, that this command does not offer."""

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        declared = inspect.signature(function).parameters.values()

        def run(threads: int | None, quiet: bool, **given: Any) -> None:
            with running(threads, quiet):
                keep_freed_memory()
                function(**{each.name: _gather(each.name, each.annotation, given) for each in declared})

        flat = [flat for each in declared for flat in _expand(each.name, each.annotation, each.default, without)]
        flat += [*_expand("threads", int | None, None, ()), *_expand("quiet", bool, False, ())]
        run.__dict__["__signature__"] = inspect.Signature(flat)
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
        run.__name__, run.__doc__ = function.__name__, function.__doc__
        return run

    return decorate


def _is_group(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Options)


def _expand(name: str, kind: Any, default: Any, without: Collection[str]) -> Iterator[inspect.Parameter]:
    if _is_group(kind):
        for field in fields(kind):
            if field.name not in without:
                yield from _expand(field.name, field.type, field.default, without)
    else:
        annotation = kind if get_origin(kind) is Annotated else declare(name, kind)
        yield inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _gather(name: str, kind: Any, given: dict[str, Any]) -> Any:
    if not _is_group(kind):
        return given[name]
    offered = [field for field in fields(kind) if _is_group(field.type) or field.name in given]
    return kind(**{field.name: _gather(field.name, field.type, given) for field in offered})
