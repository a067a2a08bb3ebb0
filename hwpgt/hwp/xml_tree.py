"""A light XML tree without namespaces.

lxml's own tree takes 12 kB for a table cell, most of it for attributes that every cell repeats.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

from lxml import etree

from hwpgt.hwp.limits import MAX_NESTING, MB, Allowance
from hwpgt.hwp.refusals import damaged, too_large, unsafe_xml

_MAX_DEPTH = 10 * MAX_NESTING
_WORD = 1 << 32


class Node:
    """An element. A child that is absent is the empty node, which is false."""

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
        """As a signed 32-bit value: Hancom writes -1 as 4294967295."""
        text = self.attributes.get(name)
        if not text:
            return default
        value = int(text) if text.isdecimal() and len(text) < 12 else round(self.real(name))
        return (value + _WORD // 2) % _WORD - _WORD // 2

    def real(self, name: str, default: float = 0.0) -> float:
        try:
            value = float(self.attributes.get(name) or default)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise damaged(f"{name} of {self.tag} is not a number")
        return value


ABSENT = Node("", {})


class _Builder:
    """A target for lxml's parser."""

    def __init__(self) -> None:
        self._open = [Node("document", {})]
        self._names: dict[str, str] = {}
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
        name = self._names.get(tag) or self._names.setdefault(tag, tag.rpartition("}")[2])
        shared = self._shared.setdefault((*attributes, *attributes.values()), attributes)
        node = Node(name, shared)
        self._open[-1].children.append(node)
        self._open.append(node)

    def end(self, _: str) -> None:
        if self._text:
            self._place_text()
        self._open.pop()

    def close(self) -> Node:
        return next(iter(self._open[0].children), ABSENT)

    def _place_text(self) -> None:
        parent = self._open[-1]
        if parent.children:
            parent.children[-1].tail = "".join(self._text)
        else:
            parent.text = "".join(self._text)
        self._text.clear()


def parse_xml(data: bytes, nodes: Allowance) -> Node:
    """The root element. A DOCTYPE is refused, and with it entities and outside references."""
    nodes.spend(data.count(b"<") - data.count(b"</"))
    builder = _Builder()
    parser = etree.XMLParser(target=builder, no_network=True, load_dtd=False)
    try:
        for start in range(0, len(data), MB):
            parser.feed(data[start : start + MB])
        parser.close()
    except (etree.XMLSyntaxError, UnicodeDecodeError) as error:
        raise damaged(f"bad XML: {error}") from error
    return builder.close()
