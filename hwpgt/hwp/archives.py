"""Reads ZIP archives within limits: an HWPX file is one, and people send documents in them."""

import io
import re
import struct
import zipfile
import zlib
from typing import IO

from hwpgt.hwp.refusals import MAX_ARCHIVE_INDEX_BYTES, MB, damaged, refusal, too_large, truncated

ZIP_SIGNATURE = b"PK\x03\x04"
_ENCRYPTED, _UTF8_NAME = 1, 1 << 11
_HWPX_PARTS = ("contents/header.xml", "contents/section0.xml", "contents/content.hpf")
_END_RECORD = re.compile(rb"PK\x05\x06.{8}(.{4}).{6}", re.DOTALL)
_ZIP64_END_RECORD = re.compile(rb"PK\x06\x06.{36}(.{8}).{8}PK\x06\x07", re.DOTALL)
_END_SEARCH_BYTES = 66_000
_ZIP_FAULTS = (
    *(zipfile.BadZipFile, zlib.error, struct.error),
    *(EOFError, NotImplementedError, OSError, OverflowError, ValueError),
)


def open_archive(file: IO[bytes]) -> zipfile.ZipFile:
    try:
        _check_index(file)
        return zipfile.ZipFile(file)
    except _ZIP_FAULTS as error:
        raise damaged(f"bad ZIP archive: {error}") from error


def member_bytes(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """Returns at most a byte over the declared `file_size`, so callers need only check that."""
    if member.flag_bits & _ENCRYPTED:
        raise refusal("archive_password")
    # zipfile inflates the other methods without a bound.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise refusal("archive_method")
    try:
        with archive.open(member) as stream:
            return stream.read(member.file_size + 1)
    except _ZIP_FAULTS as error:
        raise damaged(f"bad ZIP archive: {error}") from error


def member_name(member: zipfile.ZipInfo) -> str:
    name = member.filename
    # Without the flag, zipfile reads the name as CP437.
    if not member.flag_bits & _UTF8_NAME and name == member.orig_filename:
        name = decoded_name(name.encode("cp437"))
    return name.replace("\\", "/")


def decoded_name(name: bytes) -> str:
    """Korean Windows writes names in CP949, and neither it nor macOS says which it used."""
    try:
        return name.decode("utf-8")
    except UnicodeDecodeError:
        return name.decode("cp949", "backslashreplace")


def is_hwpx(archive: zipfile.ZipFile) -> bool:
    return any(member_name(member).lower() in _HWPX_PARTS for member in archive.infolist())


def _check_index(file: IO[bytes]) -> None:
    """Refuses a huge index before zipfile loads the whole of it."""
    file.seek(max(file.seek(0, io.SEEK_END) - _END_SEARCH_BYTES, 0))
    tail = file.read()
    if not (ends := _END_RECORD.findall(tail)):
        raise truncated("the end of its ZIP archive is missing")
    size = (_ZIP64_END_RECORD.findall(tail) or ends)[-1]
    if int.from_bytes(size, "little") > MAX_ARCHIVE_INDEX_BYTES:
        raise too_large(
            f"the archive's index is over {MAX_ARCHIVE_INDEX_BYTES // MB} MB", "unpack it"
        )
