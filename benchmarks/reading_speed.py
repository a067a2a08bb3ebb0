"""Reading speed beside other readers: `python -m benchmarks.reading_speed CORPUS`.

rhwp-python is timed if it is installed. On Linux it needs the system's FreeType in LD_PRELOAD.
"""

import gc
import struct
import sys
import time
import zlib
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import olefile

from hwpgt.errors import DocumentError
from hwpgt.hwp.read import read_document

PARA_TEXT = 67


def read(path: Path) -> None:
    read_document(path.read_bytes())
    gc.collect(0)  # the collection that reading put off is part of its cost


def bare_walk(path: Path) -> None:
    """Inflate the sections, step through their records and decode the text."""
    with olefile.OleFileIO(str(path)) as ole:
        compressed = ole.openstream("FileHeader").read()[36] & 1
        for name in (name for name in ole.listdir() if name[0] == "BodyText"):
            data = ole.openstream(name).read()
            data = zlib.decompress(data, -zlib.MAX_WBITS) if compressed else data
            position = 0
            while position < len(data):
                (header,) = struct.unpack_from("<I", data, position)
                position, size = position + 4, header >> 20
                if size == 0xFFF:
                    (size,) = struct.unpack_from("<I", data, position)
                    position += 4
                if header & 0x3FF == PARA_TEXT:
                    data[position : position + size].decode("utf-16-le", "replace")
                position += size


def rhwp(path: Path) -> None:
    import_module("rhwp").parse(str(path)).to_ir()


def seconds(reader: Callable[[Path], None], path: Path) -> float:
    start = time.process_time()
    reader(path)
    return time.process_time() - start


def main(corpus: Path) -> None:
    others = [rhwp] if find_spec("rhwp") else []
    if others:
        import_module("rhwp")  # so that its first file is not charged for this
    for label, signature, readers in (
        ("HWP 5", b"\xd0\xcf", [read, bare_walk, *others]),
        ("HWPX", b"PK", [read, *others]),
    ):
        rows = []
        for path in sorted(corpus.glob("*/*.hwp*")):
            try:
                if path.read_bytes().startswith(signature):
                    rows.append([seconds(reader, path) for reader in readers])
            except (DocumentError, ValueError):
                continue  # only files that every reader opens count
        totals = [sum(column) for column in zip(*rows, strict=True)]
        print(f"{label}, {len(rows)} files: hwpgt {totals[0]:.2f} CPU s")
        for reader, total in zip(readers[1:], totals[1:], strict=True):
            print(f"  {reader.__name__} {total:.2f} s; hwpgt takes {totals[0] / total:.2f}× that")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
