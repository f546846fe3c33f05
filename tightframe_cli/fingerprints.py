"""Hashes that tell whether two files were made from the same input."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tightframe_cli.arrays import Floats, Indices


def fingerprint(*parts: Any) -> str:
    """A hash of arrays, text, numbers, None, and mappings and lists of them."""
    digest = hashlib.sha256()
    for piece in _pieces(parts):
        digest.update(piece)
    return digest.hexdigest()[:32]


def column_digests(block: Floats) -> Indices:
    """A 64-bit hash of each column of a (rows, width) block."""
    # NaN and 0 each have several bit patterns.
    columns = (np.where(np.isnan(column), np.nan, column.astype(np.float64) + 0.0) for column in block.T)
    return np.array([int(fingerprint(column)[:16], 16) for column in columns], dtype=np.uint64)


def _pieces(part: Any) -> Iterator[bytes | memoryview]:
    if isinstance(part, Mapping):
        part = sorted(part.items())
    if isinstance(part, list | tuple):
        yield f"[{len(part)}".encode()
        for member in part:
            yield from _pieces(member)
    elif isinstance(part, np.ndarray) and part.dtype.kind not in "OU":
        yield f"{part.dtype.str}{part.shape}".encode()
        yield np.ascontiguousarray(part).reshape(-1).view(np.uint8).data
    else:
        yield json.dumps(part.tolist() if isinstance(part, np.ndarray | np.generic) else part).encode() + b";"
