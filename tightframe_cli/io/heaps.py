"""A check of the heaps in which HDF5 keeps text, since the library loops for ever on one with a damaged size."""

import re
import struct
from functools import lru_cache
from pathlib import Path

SEARCHED_BYTES = 2**22  # at each end of the file, where writers put attributes
_HEAP = re.compile(rb"GCOL\x01\0\0\0")
_ENTRY = struct.Struct("<H6xQ")  # its number, which is 0 for the free space, and its size


def check_heaps(path: Path) -> None:
    status = path.stat()
    _check(path, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=8)
def _check(path: Path, length: int, version: int) -> None:
    with path.open("rb") as file:
        for offset in {0, max(0, length - SEARCHED_BYTES)}:
            file.seek(offset)
            data = file.read(SEARCHED_BYTES)
            for heap in _HEAP.finditer(data):
                place, end = heap.end() + 8, heap.start() + int.from_bytes(data[heap.end() : heap.end() + 8], "little")
                while place + _ENTRY.size <= min(end, len(data)):
                    number, size = _ENTRY.unpack_from(data, place)
                    step = _ENTRY.size + -(-size // 8) * 8 if number else size
                    if not 0 < step <= end - place:
                        raise ValueError("a heap of text is broken")
                    place += step
