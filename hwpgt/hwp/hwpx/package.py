"""The parts of an HWPX archive."""

import io
import re
import zipfile

from hwpgt.hwp import archives
from hwpgt.hwp.context import Context
from hwpgt.hwp.document import Document
from hwpgt.hwp.hwpx.body import BodyReader
from hwpgt.hwp.hwpx.head import read_head
from hwpgt.hwp.limits import Allowance, Budget
from hwpgt.hwp.refusals import damaged, not_hwp, refusal
from hwpgt.hwp.styles import Image
from hwpgt.hwp.xml_tree import ABSENT, Node, mended, parse_xml

_HEADER = "contents/header.xml"
_PACKAGE = "contents/content.hpf"
_MANIFEST = "meta-inf/manifest.xml"
_SECTION = re.compile(r"(?:contents/)?section\d+\.xml")


def read_hwpx(data: bytes, budget: Budget) -> Document:
    archive = archives.open_archive(io.BytesIO(data))
    if not archives.is_hwpx(archive):
        raise not_hwp("a ZIP archive without an HWPX document's parts")
    package = _Package(archive, budget)
    head = package.xml(_HEADER)
    body = BodyReader(Context(read_head(head, package.image), budget), package.image, package.part)
    names = package.sections(head.number("secCnt"))
    return Document(tuple(body.section(package.xml(name)) for name in names))


class _Package:
    """Part names are in lower case here, since writers differ."""

    def __init__(self, archive: zipfile.ZipFile, budget: Budget) -> None:
        self._archive = archive
        self._budget = budget
        self._members = {archives.member_name(m).lower(): m for m in archive.infolist()}
        self._images: dict[str, Image] = {}
        manifest = self._bytes(_MANIFEST, budget.content_bytes)
        if b"encryption-data" in manifest:
            raise refusal("password")
        listing = self.xml(_PACKAGE) if _PACKAGE in self._members else ABSENT
        items = listing.child("manifest").all("item")
        self._paths = {item.get("id"): self._resolved(item.get("href")) for item in items}
        self._spine = [item.get("idref") for item in listing.child("spine").all("itemref")]

    def sections(self, n_declared: int) -> list[str]:
        """In the spine's order; where that falls short, the rest follow by number."""
        names = {
            path: None
            for item in self._spine
            if _SECTION.fullmatch(path := self._paths.get(item, self._resolved(f"{item}.xml")))
            or item.startswith("section")
        }
        if not n_declared or len(names) < n_declared:
            stored = filter(_SECTION.fullmatch, self._members)
            names |= dict.fromkeys(sorted(stored, key=lambda name: (len(name), name)))
        if len(names) < max(n_declared, 1):
            raise damaged("a section is missing")
        return list(names)

    def xml(self, name: str) -> Node:
        if name not in self._members:
            raise damaged(f"{name} is missing")
        # The archive's checksum shows that an invalid byte was written so, and is no damage.
        data = mended(self._bytes(name, self._budget.content_bytes))
        return parse_xml(data, self._budget.nodes)

    def part(self, item: str) -> Node:
        return self.xml(self._paths.get(item) or self._resolved(f"{item}.xml"))

    def image(self, item: str) -> Image:
        name = self._paths.get(item, "")
        if name not in self._images:
            self._images[name] = Image(self._bytes(name, self._budget.picture_bytes))
        return self._images[name]

    def _resolved(self, href: str) -> str:
        """Hancom writes paths from the archive's root, and others from the listing's folder."""
        path = href.lower().removeprefix("../").removeprefix("/")
        return f"contents/{path}" if f"contents/{path}" in self._members else path

    def _bytes(self, name: str, allowance: Allowance) -> bytes:
        member = self._members.get(name)
        if member is None:
            return b""
        allowance.spend(member.file_size)
        return archives.member_bytes(self._archive, member)
