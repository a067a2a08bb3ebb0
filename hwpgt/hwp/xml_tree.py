"""Parses XML into a light tree without namespaces.

lxml's own tree takes 12 kB for a table cell, most of it for attributes that every cell repeats.
Here the elements of a large part share them.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, cast

from lxml import etree

from hwpgt.hwp.refusals import MAX_NESTING, MB, Allowance, damaged, too_large, unsafe_xml

_MAX_DEPTH = 10 * MAX_NESTING
_SHARING_FROM_BYTES = 4 * MB
_WORD = 1 << 32
_OTHER_ENCODING = re.compile(
    rb"""\xff\xfe|\xfe\xff|\0?<\0|<\?xml[^>]*encoding=["'](?!utf-?8)""", re.I
)
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Node:
    """A node is an element. A child that is absent is the empty node, which is false."""

    __slots__ = ("attributes", "children", "tag", "tail", "text")

    def __init__(self, tag: str, attributes: Mapping[str, str]) -> None:
        self.tag = tag
        self.attributes = attributes
        self.children: list[Node] = []
        self.text = ""
        self.tail = ""

    def __bool__(self) -> bool:
        return bool(self.tag)

    def child(self, tag: str) -> Node:
        for child in self.children:
            if child.tag == tag:
                return child
        return ABSENT

    def all(self, tag: str) -> list[Node]:
        return [child for child in self.children if child.tag == tag]

    def descendants(self) -> Iterator[Node]:
        pending = self.children[::-1]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(node.children)

    def get(self, name: str, default: str = "") -> str:
        return self.attributes.get(name, default)

    def flag(self, name: str) -> bool:
        return self.attributes.get(name) in ("1", "true")

    def number(self, name: str, default: int = 0) -> int:
        text = self.attributes.get(name)
        return _integer(text) if text else default

    def numbers(self, *names: str) -> tuple[int, ...]:
        """Reads several integer attributes. One that is absent is 0."""
        return tuple(map(_integer, map(self.attributes.get, names)))

    def real(self, name: str, default: float = 0.0) -> float:
        text = self.attributes.get(name)
        return _real(text) if text else default


ABSENT = Node("", {})


@lru_cache(maxsize=1 << 14)
def _integer(text: str | None) -> int:
    """Reads a signed 32-bit value, since Hancom writes -1 as 4294967295."""
    return (round(_real(text or "0")) + _WORD // 2) % _WORD - _WORD // 2


def _real(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise damaged(f"{text[:20]!r} stands where a number should")
    return value


class _LocalNames(dict[str, str]):
    def __missing__(self, tag: str) -> str:
        return self.setdefault(tag, tag.rpartition("}")[2])


class _Builder:
    """Builds the tree from the events of lxml's parser."""

    def __init__(self, share_attributes: bool) -> None:
        self._open = [Node("document", {})]
        self._names = _LocalNames()
        self._share_attributes = share_attributes
        self._shared: dict[tuple[str, ...], Mapping[str, str]] = {}
        self._text: list[str] = []
        self.data = self._text.append

    def doctype(self, *_: object) -> None:
        raise unsafe_xml()

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if self._text:
            self._place_text()
        if len(self._open) > _MAX_DEPTH:
            raise too_large(f"its objects nest over {MAX_NESTING} deep", "flatten them")
        if self._share_attributes:
            attributes = self._shared.setdefault((*attributes, *attributes.values()), attributes)
        node = Node(self._names[tag], attributes)
        self._open[-1].children.append(node)
        self._open.append(node)

    def end(self, _: str) -> None:
        if self._text:
            self._place_text()
        self._open.pop()

    def close(self) -> Node:
        """Lets go of the tree, since lxml keeps its target in a reference cycle."""
        roots, self._open, self._shared = self._open[0].children, [Node("document", {})], {}
        return roots[0] if roots else ABSENT

    def _place_text(self) -> None:
        parent = self._open[-1]
        if parent.children:
            parent.children[-1].tail = "".join(self._text)
        else:
            parent.text = "".join(self._text)
        self._text.clear()


def mended(data: bytes) -> bytes:
    """Puts U+FFFD for each byte that UTF-8 XML forbids, since Hancom opens such files."""
    if _OTHER_ENCODING.match(data):
        return data
    return _NOT_IN_XML.sub("\ufffd", data.decode("utf-8", "replace")).encode()


def parse_xml(data: bytes, nodes: Allowance) -> Node:
    """Returns the root element. A DOCTYPE is refused, and so are entities and outside files."""
    nodes.spend(data.count(b"<") - data.count(b"</"))
    builder = _Builder(share_attributes=len(data) > _SHARING_FROM_BYTES)
    # The stubs ask a target for every callback, though lxml does not.
    parser = etree.XMLParser(target=cast(Any, builder), no_network=True, load_dtd=False)
    try:
        for start in range(0, len(data), MB):
            parser.feed(data[start : start + MB])
        return cast(Node, parser.close())
    except (etree.XMLSyntaxError, UnicodeDecodeError) as error:
        raise damaged(f"bad XML: {error}") from error
