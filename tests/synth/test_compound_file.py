import io
from random import Random

import olefile
import pytest

from hwpgt.synth.compound_file import write_compound_file

PAST_THE_HEADERS_FAT_BYTES = 16_000_000


def opened(root):
    data = io.BytesIO(write_compound_file(root))
    return olefile.OleFileIO(data, raise_defects=olefile.DEFECT_UNSURE)


@pytest.mark.parametrize("size", [0, 1, 64, 65, 4095, 4096, 65_536, PAST_THE_HEADERS_FAT_BYTES])
def test_streams_of_every_size_are_read_back(size):
    data = Random(size).randbytes(size)
    ole = opened({"First": b"abc", "Folder": {"Data": data}, "Last": b"z" * 5000})
    read = {"/".join(path): ole.openstream(path).read() for path in ole.listdir()}
    assert read == {"First": b"abc", "Folder/Data": data, "Last": b"z" * 5000}


@pytest.mark.parametrize("count", [1, 2, 3, 6, 7, 12])
def test_the_directory_is_a_red_black_search_tree(count):
    """olefile visits every entry, but Windows searches the tree and misses a misplaced one."""
    names = [f"Section{number}" for number in range(count)]
    ole = opened(dict.fromkeys(sorted(names), b"x"))

    def walk(number, under_red):
        if number == olefile.NOSTREAM:
            return [], 0
        entry = ole.direntries[number]
        red = entry.color == 0
        assert not (red and under_red)
        (left, blacks), (right, right_blacks) = (
            walk(entry.sid_left, red),
            walk(entry.sid_right, red),
        )
        assert blacks == right_blacks
        return [*left, entry.name, *right], blacks + (not red)

    assert walk(ole.root.sid_child, under_red=True)[0] == names
