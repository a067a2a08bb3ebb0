"""`hp:switch`, which holds the same content for newer and for older programs."""

from collections.abc import Iterator

from hwpgt.hwp.xml_tree import Node


def chosen_children(node: Node) -> Iterator[Node]:
    """The children, with one branch in place of each switch."""
    for child in node.children:
        if child.tag == "switch":
            yield from chosen_children(child.child("default") or child.child("case"))
        else:
            yield child
