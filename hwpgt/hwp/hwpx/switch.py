"""`hp:switch`, which holds the same content for newer and for older programs."""

from collections.abc import Iterator

from hwpgt.hwp.xml_tree import Node

_PLAIN_LENGTHS = "/HwpUnitChar"
_UNDERSTOOD = (_PLAIN_LENGTHS, "/paragraph")


def chosen_children(node: Node) -> Iterator[Node]:
    """The children, with one branch in place of each switch."""
    for child in node.children:
        if child.tag == "switch":
            yield from chosen_children(chosen_branch(child))
        else:
            yield child


def chosen_lengths(style: Node) -> Iterator[tuple[Node, bool]]:
    """The same, each with whether its lengths are plain; elsewhere they are doubled."""
    for child in style.children:
        if child.tag == "switch":
            branch = chosen_branch(child)
            yield from ((node, _requires(branch, _PLAIN_LENGTHS)) for node in branch.children)
        else:
            yield child, False


def chosen_branch(switch: Node) -> Node:
    case = switch.child("case")
    return case if _requires(case, *_UNDERSTOOD) else switch.child("default") or case


def _requires(case: Node, *namespace_ends: str) -> bool:
    return any(value.endswith(namespace_ends) for value in case.attributes.values())
