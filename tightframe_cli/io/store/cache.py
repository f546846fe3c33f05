"""A folder of stage files, named by fingerprint. Jobs share it without locks, because files appear whole."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from tightframe_cli.errors import InputError
from tightframe_cli.geometry import Stage
from tightframe_cli.io.model import Source
from tightframe_cli.io.store.stages import read_stage, write_stage

log = logging.getLogger(__name__)


def cached(folder: str | None, part: str, key: str, build: Callable[[], Stage], onto: Stage | None = None) -> Stage:
    """The stage that `build` makes by adding `part` to `onto`, from the folder if a sound copy is there."""
    if not folder:
        return build()
    path = Path(folder, f"{'graph' if part == 'graph' else 'frame'}-{key}.h5")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"the cache folder {folder} cannot be made: {error.strerror}") from None

    if path.exists():
        try:
            stage = read_stage(Source(str(path), path), onto)
            if (found := stage.parts().get(part)) and found.fingerprint == key:
                log.info("Reused from the cache: %s", path.name)
                return stage
        except InputError:
            log.warning("the cache entry %s is damaged, and is built again", path)
    stage = build()
    try:
        spectral, haar = (stage.spectral, None) if part == "spectral" else (None, stage.haar)
        write_stage(str(path), replace(stage, spectral=spectral, haar=haar))
    except (InputError, OSError) as error:
        log.warning("nothing was cached: %s", error)
    return stage
