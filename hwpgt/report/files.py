"""`report_files/`: the tables and pictures that a run's report loads as they are opened.

A page on file:// may not fetch, but it may load scripts and images, so the data is in scripts. Each
file is named after its content. So a file that is there need not be written again, and an old page
never shows a newer run's table. Only files with such names are ever removed.
"""

import hashlib
import json
import re
import uuid
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hwpgt.dataset.runs.info import Track
from hwpgt.dataset.store import stable_id
from hwpgt.report.pictures import Picture

_PICTURE = re.compile(r"-\d+x\d+\.(png|jpeg|webp)")
_OWN = re.compile(rf"hwpgt-([0-9a-f]{{20}})({_PICTURE.pattern}|\.js|\.json|\.part)")


def to_json(value: object) -> str:
    """The text is safe inside a script element, and in any character encoding."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def pictured_folders(track: Track) -> tuple[str, ...]:
    return ("tables", "pages") if track == "pages" else ("tables",)


def small_digest(name: str) -> str:
    """The digest under which the small copy of this picture is stored."""
    return stable_id("small", name)


class Contents(NamedTuple):
    """The costly part of a page, which is kept for as long as the run's tables stay the same."""

    data: str
    """It is the JSON for run_data.js."""
    held: dict[str, str]
    """By its name, the file of each picture that the page holds: itself, or a small copy."""
    loaded: list[str]
    """These are the files that the page may load."""

    @property
    def files(self) -> set[str]:
        return {*self.loaded, *self.held.values()}


class ReportFiles(NamedTuple):
    root: Path

    def names(self) -> dict[str, str]:
        """The name of each of hwpgt's files, by its digest. A power cut may leave empty ones."""
        own = (match for path in self.root.glob("*") if (match := _OWN.fullmatch(path.name)))
        return {match[1]: match[0] for match in own if self.size(match[0])}

    def loadable(self) -> list[Path]:
        paths = (self.root / name for name in sorted(self.names().values()))
        return [path for path in paths if path.suffix not in (".json", ".part")]

    def size(self, name: str) -> int:
        return (self.root / name).stat().st_size

    def read(self, name: str) -> bytes:
        return (self.root / name).read_bytes()

    def add_picture(self, digest: str, picture: Picture) -> str:
        """The page takes the size from the name, and so makes room before the picture loads."""
        width, height = picture.size_px
        return self._add(f"hwpgt-{digest}-{width}x{height}.{picture.format}", picture.data)

    def add_script(self, items: object) -> str:
        """Store what run_data.js is to be given, and return the file's name."""
        script = f"receive({to_json(items)});\n".encode()
        return self._add(f"hwpgt-{hashlib.sha256(script).hexdigest()[:20]}.js", script)

    def recall(self, digest: str) -> Contents | None:
        """What `keep` was given under this digest, if all its files are still there."""
        with suppress(FileNotFoundError, ValueError):
            contents = Contents(*json.loads(self.read(f"hwpgt-{digest}.json")))
            return contents if contents.files <= set(self.names().values()) else None
        return None

    def keep(self, digest: str, contents: Contents) -> None:
        """Store the contents, and remove those of hwpgt's files that they do not need."""
        own = self._add(f"hwpgt-{digest}.json", json.dumps(contents).encode())
        self._keep_only({own, *contents.files})

    def forget_departed(self, image_digests: Iterable[str]) -> None:
        """If it shows any image but these, remove that, and the scripts, which have its text.

        So a document that is pruned does not stay here until the next report is written.
        """
        pictures = {d: name for d, name in self.names().items() if _PICTURE.search(name)}
        kept = {pictures[d] for d in image_digests if d in pictures} if pictures else set()
        kept |= {pictures[d] for d in map(small_digest, kept) if d in pictures}
        if len(kept) < len(pictures):
            self._keep_only(kept)

    def _keep_only(self, needed: Collection[str]) -> None:
        for path in self.root.iterdir():
            if _OWN.fullmatch(path.name) and path.name not in needed:
                path.unlink()

    def _add(self, name: str, data: bytes) -> str:
        """Unlike `atomic_file` it does not wait for the disk, since all can be made again."""
        if not ((self.root / name).exists() and self.read(name) == data):
            self.root.mkdir(exist_ok=True)
            scratch = self.root / f"hwpgt-{uuid.uuid4().hex[:20]}.part"
            scratch.write_bytes(data)
            scratch.replace(self.root / name)
        return name
