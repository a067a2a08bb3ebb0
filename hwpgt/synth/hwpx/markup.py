"""XML as strings: a tree of a 50,000-cell table would take ten times the memory."""

from collections.abc import Mapping
from xml.sax.saxutils import quoteattr

from hwpgt.hwp.styles import Margins
from hwpgt.synth.codes import hwpunits

DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes" ?>'
NAMESPACES = {
    "ha": "http://www.hancom.co.kr/hwpml/2011/app",
    "hc": "http://www.hancom.co.kr/hwpml/2011/core",
    "hh": "http://www.hancom.co.kr/hwpml/2011/head",
    "hp": "http://www.hancom.co.kr/hwpml/2011/paragraph",
    "hs": "http://www.hancom.co.kr/hwpml/2011/section",
    "hv": "http://www.hancom.co.kr/hwpml/2011/version",
    "ocf": "urn:oasis:names:tc:opendocument:xmlns:container",
    "odf": "urn:oasis:names:tc:opendocument:xmlns:manifest:1.0",
    "opf": "http://www.idpf.org/2007/opf/",
}


def element(tag: str, /, *children: str, **attributes: str | int) -> str:
    """Children are markup, so text must be escaped first. A bool is written 0 or 1."""
    opening = tag + "".join(
        f" {name}={quoteattr(value)}" if isinstance(value, str) else f' {name}="{value:d}"'
        for name, value in attributes.items()
    )
    content = "".join(children)
    return f"<{opening}>{content}</{tag}>" if content else f"<{opening}/>"


def part(tag: str, /, *children: str, **attributes: str | int) -> str:
    """A whole XML file."""
    prefixes = {tag.partition(":")[0], "hc", "hp"}
    declared = {f"xmlns:{prefix}": NAMESPACES[prefix] for prefix in sorted(prefixes)}
    return DECLARATION + element(tag, *children, **declared, **attributes)


def zeros(names: str) -> Mapping[str, int]:
    """Attributes that Hancom always writes, for features that are off."""
    return dict.fromkeys(names.split(), 0)


def sides(margins: Margins) -> Mapping[str, int]:
    return {side: hwpunits(length_pt) for side, length_pt in margins._asdict().items()}
