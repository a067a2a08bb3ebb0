"""The tree that PubTabNet's own TEDS builds, for reproducing published figures.

Wrappers are nodes, inline tags are tokens of a cell's content and count in the size, text is not
folded, and the text of `th` is ignored.
"""

from lxml import etree

from hwpgt.metrics.teds import Tree


def pubtabnet_tree(html: str) -> Tree:
    """Of the first table. Unlike in PubTabNet's code, it need not stand in `<html><body>`."""
    parser = etree.HTMLParser(remove_comments=True, remove_pis=True, encoding="utf-8")
    root = etree.fromstring(html.encode(errors="replace") or b" ", parser)
    table = None if root is None else root.find(".//table")
    if table is None:
        return Tree()
    tree = Tree(size=sum(1 for _ in table.iterdescendants()))
    _add(tree, table)
    return tree


def _add(tree: Tree, element: etree._Element) -> None:
    first_leaf = len(tree.labels)
    if element.tag == "td":
        spans = (element.get(name, "1").strip() for name in ("rowspan", "colspan"))
        tree.add(tuple(spans), first_leaf, _tokens(element))
        return
    for child in element:
        _add(tree, child)
    tree.add(str(element.tag), first_leaf)


def _tokens(element: etree._Element) -> list[str]:
    tokens = list(element.text or "")
    for child in element:
        tokens += [f"<{child.tag!s}>", *_tokens(child)]
        if child.tag != "unk":  # The model's token for an unknown character has no end.
            tokens.append(f"</{child.tag!s}>")
        if child.tag != "td":
            tokens += child.tail or ""
    return tokens
