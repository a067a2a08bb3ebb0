"""Checks the parts of olefile and pyhwp that the container leans on and that are not public."""

import io
import pkgutil
import struct

import olefile
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from hwpgt.synth.compound_file import write_compound_file
from tests.hwp.stored import anchored, deflated, grid, hwp5, para, stream, texts

CHANGED = "{} has changed: mend hwpgt/hwp/hwp5/container.py before raising the library's pin"
FILE = write_compound_file({"Large": bytes(5000), "Small": b"x"})
SEED = bytes(range(256))
KEY = bytes.fromhex("e8e9eaebe4e54e4f480605041b1a1918")


def encrypted(data):
    return Cipher(algorithms.AES(KEY), modes.ECB()).encryptor().update(data)


@pytest.mark.parametrize("method", ["getsect", "loaddirectory"])
def test_olefile_opens_a_file_through_the_methods_that_are_overridden(monkeypatch, method):
    message = CHANGED.format(f"olefile's {method}")
    original, sectors = getattr(olefile.OleFileIO, method, None), []
    assert original, message

    def spy(self, sect):
        sectors.append(sect)
        return original(self, sect)

    monkeypatch.setattr(olefile.OleFileIO, method, spy)
    olefile.OleFileIO(io.BytesIO(FILE))
    # The header names the directory's first sector, and the one sector of the FAT.
    offset = {"loaddirectory": 48, "getsect": 76}[method]
    assert sectors == list(struct.unpack_from("<I", FILE, offset)), message


def test_olefile_still_describes_sectors_and_streams_as_it_did():
    ole = olefile.OleFileIO(io.BytesIO(FILE))
    expected = {
        "sectorsize": 512,
        "nb_sect": len(FILE) // 512 - 1,
        "minifatsect": 12,
        "num_mini_fat_sectors": 1,
    }
    message = CHANGED.format("olefile's OleFileIO")
    assert {name: getattr(ole, name, None) for name in expected} == expected, message
    assert list(getattr(ole, "fat", []))[:10] == [*range(1, 10), olefile.ENDOFCHAIN], message
    fields = "entry_type", "isectStart", "size", "is_minifat"
    entries = filter(None, getattr(ole, "direntries", []))
    assert [tuple(getattr(entry, name, None) for name in fields) for entry in entries] == [
        (olefile.STGTY_ROOT, 10, 64, False),
        (olefile.STGTY_STREAM, 0, 5000, False),
        (olefile.STGTY_STREAM, 0, 1, True),
    ], CHANGED.format("olefile's directory")


def test_pyhwp_still_finds_the_key_and_decrypts():
    message = CHANGED.format("pyhwp's hwp5.distdoc")
    try:
        find_key = pkgutil.resolve_name("hwp5.distdoc.decode_head_to_key")
        decrypt = pkgutil.resolve_name("hwp5.distdoc.decrypt_tail")
    except (ImportError, AttributeError):
        pytest.fail(message)
    assert bytes(find_key(SEED)) == KEY, message
    assert bytes(decrypt(KEY, encrypted(b"sixteen bytes..."))) == b"sixteen bytes...", message


def test_a_distribution_document_is_decrypted():
    plain = deflated(stream([anchored(grid([para("배포")]))]))
    section = struct.pack("<I", 28 | 256 << 20) + SEED + encrypted(plain + bytes(15))
    assert texts(hwp5(para("안내"), flags=5, ViewText={"Section0": section})) == [["배포"]]
