"""The parts of an HWPX package, put together."""

import io
from collections.abc import Sequence
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from hwpgt.hwp.document import Document
from hwpgt.synth.catalogue import Catalogue, preview_text
from hwpgt.synth.hwpx.header import XML_VERSION, header
from hwpgt.synth.hwpx.markup import element, part
from hwpgt.synth.hwpx.section import section_xml

PACKAGE, PREVIEW = "Contents/content.hpf", "Preview/PrvText.txt"
UNCOMPRESSED = ("mimetype", "version.xml")
MS_DOS = 0


def write_hwpx(document: Document) -> bytes:
    """Text and tables, with their styles. Anything else raises ValueError."""
    catalogue = Catalogue()
    sections = {
        f"section{index}": section_xml(section, catalogue)
        for index, section in enumerate(document.sections)
    }
    contents = {"header": header(catalogue, len(sections)), **sections}
    preview = preview_text(document)
    caret = element("ha:CaretPosition", listIDRef=0, paraIDRef=0, pos=0)
    parts = {
        "mimetype": "application/hwp+zip",
        "version.xml": _version(),
        **{f"Contents/{name}.xml": xml for name, xml in contents.items()},
        PREVIEW: preview,
        "settings.xml": part("ha:HWPApplicationSetting", caret),
        PACKAGE: _package(list(contents), title=preview.partition("\r")[0]),
        "META-INF/container.xml": _container(),
        "META-INF/manifest.xml": part("odf:manifest"),
    }
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, text in parts.items():
            # A bare ZipInfo is dated 1980, so neither the clock nor the system shows in the bytes.
            member = ZipInfo(name)
            member.create_system = MS_DOS
            archive.writestr(member, text, ZIP_STORED if name in UNCOMPRESSED else ZIP_DEFLATED)
    return buffer.getvalue()


def _version() -> str:
    return part(
        "hv:HCFVersion",
        tagetApplication="WORDPROCESSOR",  # the format's own spelling
        major=5,
        minor=1,
        micro=0,
        buildNumber=1,
        os=1,
        xmlVersion=XML_VERSION,
        application="hwpgt",
        appVersion="1",
    )


def _file(tag: str, media_type: str, **attributes: str) -> str:
    return element(tag, **attributes, **{"media-type": media_type})


def _package(names: Sequence[str], title: str) -> str:
    paths = {name: f"Contents/{name}.xml" for name in names} | {"settings": "settings.xml"}
    items = (_file("opf:item", "application/xml", id=id_, href=path) for id_, path in paths.items())
    return part(
        "opf:package",
        element("opf:metadata", element("opf:title", escape(title)), element("opf:language", "ko")),
        element("opf:manifest", *items),
        element("opf:spine", *(element("opf:itemref", idref=name, linear="yes") for name in names)),
        **dict.fromkeys(["version", "unique-identifier", "id"], ""),
    )


def _container() -> str:
    types = {PACKAGE: "application/hwpml-package+xml", PREVIEW: "text/plain"}
    roots = (_file("ocf:rootfile", kind, **{"full-path": path}) for path, kind in types.items())
    return part("ocf:container", element("ocf:rootfiles", *roots))
