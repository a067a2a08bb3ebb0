"""The parts of an HWPX archive."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator

from hwpgt.hwp.context import Context
from hwpgt.hwp.document import Document
from hwpgt.hwp.hwpx.body import BodyReader
from hwpgt.hwp.hwpx.head import read_head
from hwpgt.hwp.limits import MB, Allowance, Budget
from hwpgt.hwp.refusals import damaged, refusal
from hwpgt.hwp.styles import Image
from hwpgt.hwp.xml_tree import ABSENT, Node, parse_xml

_HEADER = "contents/header.xml"
_SECTION = re.compile(r"contents/section(\d{1,6})\.xml")


def read_hwpx(data: bytes, budget: Budget) -> Document:
    try:
        package = _Package(zipfile.ZipFile(io.BytesIO(data)), budget)
        catalogue = read_head(package.xml(_HEADER), package.image)
        body = BodyReader(Context(catalogue, budget), package.image, package.part)
        return Document(tuple(body.section(package.xml(name)) for name in package.sections()))
    except (zipfile.BadZipFile, zlib.error) as error:
        raise damaged(str(error)) from error


class _Package:
    def __init__(self, archive: zipfile.ZipFile, budget: Budget) -> None:
        self._archive = archive
        self._budget = budget
        self._members = {member.filename.lower(): member for member in archive.infolist()}
        self._images: dict[str, Image] = {}
        manifest = self._optional_xml("meta-inf/manifest.xml")
        if any(node.tag == "encryption-data" for node in manifest.descendants()):
            raise refusal("password")
        self._contents = self._optional_xml("contents/content.hpf")
        items = self._contents.child("manifest").all("item")
        self._paths = {item.get("id"): item.get("href").lower() for item in items}

    def sections(self) -> list[str]:
        return sorted(filter(_SECTION.fullmatch, self._members), key=lambda name: (len(name), name))

    def xml(self, name: str) -> Node:
        if name not in self._members:
            raise damaged(f"{name} is missing")
        return parse_xml(self._chunks(name, self._budget.content_bytes), self._budget.nodes)

    def part(self, item: str) -> Node:
        return self.xml(self._paths.get(item, item))

    def image(self, item: str) -> Image:
        name = self._paths.get(item, "")
        if name not in self._members:
            return Image(b"")
        if name not in self._images:
            self._images[name] = Image(b"".join(self._chunks(name, self._budget.picture_bytes)))
        return self._images[name]

    def _optional_xml(self, name: str) -> Node:
        return self.xml(name) if name in self._members else ABSENT

    def _chunks(self, name: str, allowance: Allowance) -> Iterator[bytes]:
        # zipfile stops at the declared size, so that is all there is to check.
        allowance.spend(self._members[name].file_size)
        with self._archive.open(self._members[name]) as member:
            while chunk := member.read(MB):
                yield chunk
