"""HWPML's elements as HWPX's, so that one reader serves both."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from hwpgt.hwp.hwpml import names
from hwpgt.hwp.xml_tree import Node

_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
_IN_CHARACTERS = re.compile(r"(-?\d{1,6}(?:\.\d+)?)ch")
_MARGIN_SIDES = {
    "intent": "indent",
    "left": "left",
    "right": "right",
    "prev": "prev",
    "next": "next",
}


def translate(node: Node) -> Node:
    """The node is emptied, so that a large document is not held twice."""
    attributes = _attributes(tuple(node.attributes.items()))
    children = list(_parts(node.tag, attributes))
    originals, node.children = node.children, []
    for original in originals:
        child = translate(original)
        if original.tag in names.WRAPPERS:
            attributes = {**child.attributes, **attributes}
            children += child.children
        elif original.tag == "PARAMARGIN":
            children += _paragraph_lengths(child.attributes)
        else:
            children.append(child)
    if node.tag == "FONT":
        attributes = {**attributes, "face": attributes.get("name", "")}
    elif node.tag == "COMPOSE":
        attributes = {"composeText": node.text.strip(), **attributes}
    translated = _node(names.TAGS.get(node.tag, node.tag), attributes, children)
    translated.text, translated.tail = node.text, node.tail
    return translated


@lru_cache(maxsize=1024)
def _attributes(items: tuple[tuple[str, str], ...]) -> Mapping[str, str]:
    return {
        names.ATTRIBUTES.get(name, name[:1].lower() + name[1:]): _value(name, value)
        for name, value in items
    }


def _value(name: str, value: str) -> str:
    if (name, value) in names.VALUES:
        return names.VALUES[name, value]
    if name in names.CHOICES and value[:1].isupper():
        return _WORD_START.sub("_", value).upper()
    return value


def _parts(tag: str, attributes: Mapping[str, str]) -> Iterator[Node]:
    for part, sources in names.PARTS.get(tag, {}).items():
        yield Node(part, {to: attributes[of] for to, of in sources.items() if of in attributes})


def _paragraph_lengths(attributes: Mapping[str, str]) -> list[Node]:
    sides = [
        Node(side, {"value": _length(attributes.get(source, ""))})
        for side, source in _MARGIN_SIDES.items()
    ]
    spacing = {
        "type": attributes.get("lineSpacingType", ""),
        "value": _length(attributes.get("lineSpacing", "")),
    }
    return [_node("margin", {}, sides), Node("lineSpacing", spacing)]


def _length(text: str) -> str:
    """A length in characters is stored as in HWP 5: in hundredths, doubled and made odd."""
    match = _IN_CHARACTERS.fullmatch(text)
    return str(2 * round(100 * float(match[1])) + 1) if match else text


def _node(tag: str, attributes: Mapping[str, str], children: list[Node]) -> Node:
    node = Node(tag, attributes)
    node.children = children
    return node
