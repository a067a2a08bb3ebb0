"""Finds documents, and Hancom's prints of them, in files, folders and ZIP archives."""

from __future__ import annotations

import io
import os
import stat
import unicodedata
import weakref
import zipfile
from collections.abc import Hashable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import IO

from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.hwp import archives
from hwpgt.hwp.refusals import MAX_ARCHIVE_NESTING, check_file_size, too_large
from hwpgt.paths import on_disk

_DOCUMENT_SUFFIXES = (".hwp", ".hwpx", ".hml", ".hwpml", ".hwt", ".hwtx")
_WANTED_SUFFIXES = (*_DOCUMENT_SUFFIXES, ".zip", ".pdf")
_CLUTTER = ("__MACOSX", "$RECYCLE.BIN", ".Trash", ".git", "._", "~$", ".~")


@dataclass(frozen=True, slots=True)
class Source:
    """Says where a document's or a PDF's bytes are, without holding them."""

    path: str
    """This name is for people: it is valid UTF-8, and `archive.zip/member` inside a ZIP."""
    file: str
    members: tuple[int, ...] = ()
    """These indices lead to it through the archives that it is in."""
    print: Source | None = None
    fault: DocumentError | None = None
    """A fault that the search found is raised on reading."""

    def read(self) -> bytes:
        if self.fault:
            raise self.fault
        with _opened(self.file) as file:
            status = os.fstat(file.fileno())
            if not self.members:
                check_file_size(status.st_size)
                return _rest_of(file)
        version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return _member_bytes(_archive(self.file, version, self.members[:-1]), self.members[-1])


@lru_cache(maxsize=1)
def _archive(file: str, version: Hashable, members: tuple[int, ...]) -> zipfile.ZipFile:
    """The last one stays open, or its whole index would be read again for each of its members."""
    if members:
        outer = _archive(file, version, members[:-1])
        return archives.open_archive(io.BytesIO(_member_bytes(outer, members[-1])))
    with ExitStack() as stack:
        archive = archives.open_archive(stack.enter_context(_opened(file)))
        weakref.finalize(archive, stack.pop_all().close)
    return archive


def find_sources(paths: Iterable[str | Path], pdf_dir: str | Path | None = None) -> list[Source]:
    """Lists each document once, sorted by absolute path. Raises HwpgtError if there is none."""
    found = sources_as_typed([os.path.abspath(path) for path in paths], pdf_dir)  # noqa: PTH100
    return sorted(found, key=lambda source: source.path)


def sources_as_typed(
    paths: Iterable[str | Path], pdf_dir: str | Path | None = None
) -> list[Source]:
    """Does as `find_sources`, but keeps the order of `paths` and their spelling."""
    typed = [os.fspath(path) for path in paths]
    if not any(os.path.lexists(on_disk(path)) for path in typed):
        raise HwpgtError(f"no such file or folder: {', '.join(map(_label, typed))}")
    search = _Search()
    documents = {source.path: source for path in typed for source in search.at(on_disk(path))}
    if not documents:
        raise HwpgtError(f"no HWP, HWPX or HWPML files in {', '.join(map(_label, typed))}")
    elsewhere = _prints_by_stem(pdf_dir) if pdf_dir is not None else {}
    return [
        replace(
            source,
            print=search.prints.get(_print_key(path))
            or elsewhere.get(_print_key(PurePosixPath(path).name)),
        )
        for path, source in documents.items()
    ]


class _Search:
    def __init__(self) -> None:
        self.prints: dict[str, Source] = {}
        self._visited: set[Path] = set()
        self._listed: set[Path] = set()

    def at(self, path: str) -> Iterator[Source]:
        """A file that is asked for by name is a document whatever that name is."""
        if os.path.isdir(path):  # noqa: PTH112 - unlike Path.is_dir, it never raises
            yield from self._folder(path)
        else:
            self._note_prints_beside(path)
            yield from self._file(Source(_label(path), path), named=True)

    def _folder(self, top: str) -> Iterator[Source]:
        errors: list[OSError] = []
        for folder, subfolders, files in os.walk(top, onerror=errors.append, followlinks=True):
            real = Path(folder).resolve()
            if real in self._visited:
                subfolders.clear()
                continue
            self._visited.add(real)
            subfolders[:] = sorted(name for name in subfolders if not name.startswith(_CLUTTER))
            for name in sorted(filter(_is_wanted, files)):
                path = str(Path(folder, name))
                yield from self._file(Source(_label(path), path))
        for error in errors:
            yield Source(_label(error.filename), error.filename, fault=_unreadable(error))

    def _file(self, source: Source, named: bool = False) -> Iterator[Source]:
        if source.path.lower().endswith(".pdf") and not named:
            self.prints.setdefault(_print_key(source.path), source)
            return
        is_zip = source.path.lower().endswith(".zip")
        if source.members and not is_zip:
            yield source
            return
        try:
            inside = list(self._unpacked(source))
        except DocumentError as error:
            yield replace(source, fault=error)
            return
        yield from inside or ([source] if named or not is_zip else [])

    def _unpacked(self, source: Source) -> Iterator[Source]:
        """Yields the documents in an archive, or else the file itself."""
        if len(source.members) >= MAX_ARCHIVE_NESTING:
            raise too_large(f"archives nest over {MAX_ARCHIVE_NESTING} deep", "unpack them")
        with io.BytesIO(source.read()) if source.members else _opened(source.file) as file:
            is_zip = file.read(4).startswith(b"PK")
            archive = archives.open_archive(file) if is_zip else None
        if archive is None or archives.is_hwpx(archive):
            yield source
            return
        for index, member in enumerate(archive.infolist()):
            name = archives.member_name(member)
            if _is_wanted(name):
                path = f"{source.path}/{name}"
                yield from self._file(Source(path, source.file, (*source.members, index)))

    def _note_prints_beside(self, path: str) -> None:
        folder = Path(path).parent
        if folder not in self._listed:
            self._listed.add(folder)
            for pdf in sorted(folder.glob("*.[pP][dD][fF]")):
                self.prints.setdefault(
                    _print_key(_label(str(pdf))), Source(_label(str(pdf)), str(pdf))
                )


def _prints_by_stem(pdf_dir: str | Path) -> dict[str, Source]:
    if not Path(pdf_dir).exists():
        raise HwpgtError(f"no such folder of PDFs: {_label(os.fspath(pdf_dir))}")
    search = _Search()
    list(search.at(str(Path(pdf_dir).absolute())))
    by_stem: dict[str, list[Source]] = {}
    for source in search.prints.values():
        by_stem.setdefault(_print_key(PurePosixPath(source.path).name), []).append(source)
    # Of several with one name, the one nearest the top is the likeliest.
    return {stem: min(found, key=lambda s: s.path.count("/")) for stem, found in by_stem.items()}


def _print_key(path: str) -> str:
    pure = PurePosixPath(path)
    return unicodedata.normalize("NFC", f"{pure.parent}/{pure.stem.casefold()}")


def _is_wanted(name: str) -> bool:
    is_clutter = any(part.startswith(_CLUTTER) for part in name.split("/"))
    return name.lower().endswith(_WANTED_SUFFIXES) and not is_clutter


def _label(path: str) -> str:
    return "/".join(archives.decoded_name(part) for part in os.fsencode(path).split(b"/"))


def _opened(path: str) -> IO[bytes]:
    try:
        # Opening a pipe would wait for ever.
        if not stat.S_ISREG(Path(path).stat().st_mode):
            raise DocumentError("unreadable", "this is not a regular file; save it as one")
        return Path(path).open("rb")
    except OSError as error:
        raise _unreadable(error) from error


def _rest_of(file: IO[bytes]) -> bytes:
    try:
        return file.read()
    except OSError as error:
        raise _unreadable(error) from error


def _unreadable(error: OSError) -> DocumentError:
    return DocumentError("unreadable", f"{error.strerror}; check the path and its permissions")


def _member_bytes(archive: zipfile.ZipFile, index: int) -> bytes:
    members = archive.infolist()
    if index >= len(members):
        raise DocumentError("unreadable", "the archive changed while it was read; try again")
    check_file_size(members[index].file_size)
    return archives.member_bytes(archive, members[index])
