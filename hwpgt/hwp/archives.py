"""Reading ZIP archives, which hold both HWPX's parts and people's documents."""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO

from hwpgt.hwp.limits import MAX_ARCHIVE_MEMBERS, MB
from hwpgt.hwp.refusals import damaged, refusal, too_large, truncated

ZIP_SIGNATURE = b"PK\x03\x04"
_ENCRYPTED, _UTF8_NAME = 1, 1 << 11
_ZIP_FAULTS = (
    *(zipfile.BadZipFile, zlib.error, struct.error),
    *(EOFError, NotImplementedError, OSError, OverflowError, ValueError),
)


def open_archive(file: IO[bytes]) -> zipfile.ZipFile:
    if not zipfile.is_zipfile(file):
        raise truncated("the end of its ZIP archive is missing")
    try:
        archive = zipfile.ZipFile(file)
    except _ZIP_FAULTS as error:
        raise damaged(f"bad ZIP archive: {error}") from error
    if len(archive.infolist()) > MAX_ARCHIVE_MEMBERS:
        raise too_large(f"the archive holds over {MAX_ARCHIVE_MEMBERS:,} files", "unpack it")
    return archive


def member_chunks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """No more than the member's declared `file_size`, so callers need only check that."""
    if member.flag_bits & _ENCRYPTED:
        raise refusal("archive_password")
    # Other methods inflate without a bound.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise refusal("archive_method")
    try:
        with archive.open(member) as stream:
            while chunk := stream.read(MB):
                yield chunk
    except _ZIP_FAULTS as error:
        raise damaged(f"bad ZIP archive: {error}") from error


def member_name(member: zipfile.ZipInfo) -> str:
    name = member.filename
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
    names = {name.lower() for name in archive.namelist()}
    return not names.isdisjoint(
        ("contents/header.xml", "contents/section0.xml", "contents/content.hpf")
    )
