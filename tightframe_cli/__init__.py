"""Recover a signal from noisy or partial values on a point cloud or graph.

The functions are imported on first use, so that importing the package does not load NumPy.
"""

import logging
from importlib import import_module
from typing import TYPE_CHECKING, Any

from tightframe_cli.errors import InputError

if TYPE_CHECKING:
    from tightframe_cli.api.build import build_frame, build_graph
    from tightframe_cli.api.classify import classify
    from tightframe_cli.api.denoise import denoise
    from tightframe_cli.api.scales import scales
    from tightframe_cli.api.validate import validate
    from tightframe_cli.io.store.library import load, save

__version__ = "0.2.0"
__all__ = ["InputError", "build_frame", "build_graph", "classify", "denoise", "load", "save", "scales", "validate"]

_MODULE_OF = {
    "build_frame": "api.build",
    "build_graph": "api.build",
    "classify": "api.classify",
    "denoise": "api.denoise",
    "load": "io.store.library",
    "save": "io.store.library",
    "scales": "api.scales",
    "validate": "api.validate",
}

logging.getLogger(__name__).addHandler(logging.NullHandler())  # the caller decides whether the summary is shown


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
