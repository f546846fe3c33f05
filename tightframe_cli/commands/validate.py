"""The `validate` command, from files to scores."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from tightframe_cli.api.validate import Validation, cross_validate
from tightframe_cli.commands.readings import open_readings
from tightframe_cli.io.model import Columns
from tightframe_cli.io.options import GeometryOptions
from tightframe_cli.options import EstimatorOptions, SideFiles, ValidationOptions

log = logging.getLogger(__name__)


def validate_files(
    geometry: str,
    values: str | None,
    options: GeometryOptions,
    asked: EstimatorOptions,
    files: SideFiles,
    plan: ValidationOptions,
    output: str = "-",
) -> tuple[Validation, Columns]:
    """The scores, and the columns' description. `output` is a file that the caller will write, and no input may be."""
    with open_readings(output, geometry, values, options, asked, files) as readings, _first_of_each_kind():
        found = cross_validate(readings.builder, readings.values, asked, readings.side, plan)
    if found.unpredicted:
        log.warning("%s hidden readings are not scored: no other reading reaches them", f"{found.unpredicted:,}")
    return found, readings.columns


@contextmanager
def _first_of_each_kind() -> Iterator[None]:
    """Every fold would repeat the summary's lines, so each is shown only for the first."""
    seen: set[object] = set()

    def is_new(record: logging.LogRecord) -> bool:
        known = record.msg in seen
        seen.add(record.msg)
        return not known

    handlers = logging.getLogger("tightframe_cli").handlers
    for handler in handlers:
        handler.addFilter(is_new)
    try:
        yield
    finally:
        for handler in handlers:
            handler.removeFilter(is_new)
