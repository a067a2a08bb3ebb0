"""Reading LaTeX: a `tabular`, and the maths and escapes that models write in other formats' cells.

Both become a cell's HTML. pylatexenc knows the symbols. Its parser is not used, since it takes a
bare `%` for a comment and drops a command that it does not know, which would hide an error.
"""

import re
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from html import unescape

from hwpgt.errors import HwpgtError
from hwpgt.formats.html import cell_html, read_cell
from hwpgt.formats.tiling import check_size, fill_gaps
from hwpgt.table import PADDING, Cell, Table

MAX_DEPTH = 50
MAX_MATHS_CHARS = 500

TABULAR = re.compile(r"\\begin\s*\{(?:tabular[*xy]?|longtable)\}")
_TOKEN = re.compile(
    r"\\(?P<edge>begin|end)\s*\{(?P<name>[a-zA-Z*]+)\}"
    r"|(?P<row_end>\\\\\*?(?:\[-?[\d.]+ ?[a-z]{2}\])?|\\tabularnewline)"
    r"|\\[a-zA-Z]+|\\.|---?|\s+|.",
    re.DOTALL,
)
_ROW_END = "\\\\"
_COMMENT = re.compile(r"(^|\\\\|\\hline|\\[a-z]+rule)[ \t]*%.*", re.MULTILINE)

_INSIDE = rf"[^$]{{1,{MAX_MATHS_CHARS}}}?"
_IN_TEXT = re.compile(
    r"\\\\"
    rf"|\\\((?P<round>{_INSIDE})\\\)"
    # Two amounts in dollars are no maths, so it must hold a command or be a number alone.
    r"|(?P<sign>\$\$?)(?!\d[^$]*\$\d)"
    rf"(?=[^$]*?(?:\\[a-zA-Z%]|\^|_\{{|\{{,))(?P<marked>{_INSIDE})(?P=sign)"
    r"|(?<![\w$])\$(?P<plain> ?[-+±]?[\d.,]+%? ?|[a-zA-Z][-+=\w]*|[-+<>=]|&[lg]t;)\$(?![\w$])"
    r"|\\(?P<escaped>[%&#_${}])(?:(?<=&)amp;)?"
    r"|(?<![a-zA-Z:])(?P<command>\\[a-zA-Z]{2,}+(?:\{[^{}]*\})?)(?!\\)"
)

# The commands that print nothing themselves, by how many of their arguments are settings.
_N_SETTINGS = {
    **dict.fromkeys(
        """hline toprule midrule bottomrule hdashline addlinespace endhead endfirsthead endfoot
        endlastfoot centering raggedright raggedleft arraybackslash makecell thead shortstack
        diagbox backslashbox tiny scriptsize footnotesize small normalsize large Large bf it rm
        bfseries itshape displaystyle textstyle scriptstyle left right big Big hfill""".split(),  # noqa: SIM905
        0,
    ),
    **dict.fromkeys(
        """cline cmidrule cdashline hhline Xhline noalign color textcolor cellcolor rowcolor
        colorbox arrayrulecolor hspace vspace phantom rotatebox raisebox scalebox parbox caption
        label""".split(),  # noqa: SIM905
        1,
    ),
    "rule": 2,
    "resizebox": 2,
    "specialrule": 3,
}
_TAKE_NO_OPTION = ("hline", "left", "right", "big", "Big", "bf", "it", "rm", "small", "centering")
_TEXT_STYLE = re.compile(r"text(?:bf|it|rm|sf|tt|sc|sl|normal)?|emph|mbox|underline|uline")
_MATHS_STYLE = re.compile(r"math(?:bf|it|rm|sf|tt)|boldsymbol|bm|operatorname|ensuremath")
# pylatexenc lacks these, or gives a small form where a table prints the full one.
_OWN_SYMBOLS = {
    "triangle": "△",
    "blacktriangle": "▲",
    "triangledown": "▽",
    "blacktriangledown": "▼",
    "nabla": "▽",
    "circ": "○",
    "bigcirc": "○",
    "Box": "□",
    "checkmark": "✓",
    "ast": "*",
    "%": "%",
    "lt": "<",
    "gt": ">",
    "textasciitilde": "~",
    "textasciicircum": "^",
    "!": "",
    **dict.fromkeys([",", ";", ":", " ", "quad", "qquad"], " "),
}
_RAISED_SYMBOLS = {"○": "°", "&#39;": "&#39;"}
_CIRCLED = {
    unicodedata.normalize("NFKC", sign): sign
    for sign in map(chr, (*range(0x2460, 0x2474), *range(0x24B6, 0x24EB), *range(0x326E, 0x327C)))
}


# --- From text to a tree


@dataclass(slots=True)
class _Group:
    """What stands between braces, or in the environment `name`."""

    name: str = ""
    nodes: list["str | _Group"] = field(default_factory=list)


_Nodes = deque[str | _Group]


def _tree(text: str, start: int = 0, *, one_group: bool = False) -> tuple[_Group, int]:
    """Return the nodes, and where they end. Whatever is still open at the end is closed."""
    stack = [_Group()]
    for token in _TOKEN.finditer(text, start):
        name = token["name"] or ""
        if token[0] == "{" or token["edge"] == "begin":
            stack[-1].nodes.append(group := _Group(name))
            stack.append(group)
            if len(stack) > MAX_DEPTH:
                raise HwpgtError(f"the LaTeX is nested more than {MAX_DEPTH} deep")
        elif token[0] == "}":
            if stack[1:] and not stack[-1].name:
                stack.pop()
        elif token["edge"]:
            depths = [depth for depth, group in enumerate(stack) if group.name == name]
            del stack[max(depths, default=len(stack)) :]
            if one_group and not stack[1:]:
                return stack[0], token.end()
        else:
            stack[-1].nodes.append(_ROW_END if token["row_end"] else token[0])
    return stack[0], len(text)


def _skip_blanks(nodes: _Nodes) -> None:
    while nodes and isinstance(nodes[0], str) and nodes[0].isspace():
        nodes.popleft()


def _skip_options(nodes: _Nodes, brackets: str = "[]") -> None:
    if nodes and nodes[0] == brackets[0] and brackets[1] in nodes:
        while nodes.popleft() != brackets[1]:
            pass


def _argument(nodes: _Nodes) -> list[str | _Group]:
    _skip_blanks(nodes)
    node = nodes.popleft() if nodes else ""
    return node.nodes if isinstance(node, _Group) and not node.name else [node]


def _skip_settings(nodes: _Nodes, count: int) -> None:
    _skip_options(nodes)
    for _ in range(count):
        _argument(nodes)
        _skip_options(nodes)


def _body(environment: _Group) -> _Nodes:
    nodes = deque(environment.nodes)
    if environment.name.startswith(("tabular", "longtable", "array", "minipage")):
        _skip_settings(nodes, 1 + (environment.name in ("tabular*", "tabularx", "tabulary")))
    return nodes


# --- From a tree to HTML


@cache
def _symbols() -> dict[str, str]:
    from pylatexenc.latex2text import get_default_latex_context_db

    known = get_default_latex_context_db()
    spelt = {m.macroname: known.get_macro_spec(m.macroname) for m in known.iter_macro_specs()}
    texts = {name: macro.simplify_repl for name, macro in spelt.items()}
    return {n: t for n, t in texts.items() if isinstance(t, str) and len(t) == 1} | _OWN_SYMBOLS


def _escaped(text: str) -> str:
    """Escape it for Markdown as well as HTML."""
    return re.sub(r"[!-/:-@\[-`{-~]", lambda mark: f"&#{ord(mark[0])};", text)


class _Printer:
    """Prints one cell's nodes as HTML, and notes the spans that they ask for."""

    def __init__(self) -> None:
        self.row_span = self.col_span = 1

    def html(self, given: Iterable[str | _Group], in_maths: bool) -> str:
        nodes, parts = deque(given), [""]
        has_maths = nodes.count("$") % 2 == 0
        while nodes:
            node = nodes.popleft()
            if isinstance(node, _Group):
                parts.append(self.html(_body(node), in_maths))
            elif node in ("\\(", "\\)") or (node == "$" and has_maths):
                in_maths = not in_maths
            elif node.startswith("\\"):
                parts.append(self._command(node[1:], nodes, in_maths))
            elif in_maths and node in ("^", "_"):
                script = self.html(_argument(nodes), in_maths)
                parts.append(script if node == "_" else _raised(script))
            else:
                parts.append(_character(node, parts[-1], nodes[0] if nodes else "", in_maths))
        return "".join(parts)

    def _command(self, name: str, nodes: _Nodes, in_maths: bool) -> str:
        def argument(in_maths: bool = in_maths) -> str:
            return self.html(_argument(nodes), in_maths)

        if name in ("multicolumn", "multirow"):
            _skip_options(nodes)
            count = re.fullmatch(r"(-?[0-9]{1,6})(\.[0-9]*)?", unescape(argument(True)))
            span = int(count[1]) if count else 1
            if name == "multirow":
                self.row_span = span
            else:
                self.col_span = max(span, 1)
            _skip_settings(nodes, 1)
        elif name in _N_SETTINGS:
            if name == "cmidrule":
                _skip_options(nodes, "()")
            if name not in _TAKE_NO_OPTION:
                _skip_settings(nodes, _N_SETTINGS[name])
        elif _TEXT_STYLE.fullmatch(name) or _MATHS_STYLE.fullmatch(name):
            return argument(not _TEXT_STYLE.fullmatch(name))
        elif name in ("textsuperscript", "tnote"):
            return _raised(argument())
        elif name in ("frac", "dfrac", "tfrac"):
            return f"{argument()}/{argument()}"
        elif name == "textcircled":
            return _CIRCLED.get(inside := argument(), inside)
        else:
            is_break = name in ("\\", "newline", "par", "linebreak")
            return "<br>" if is_break else _escaped(_symbols().get(name, f"\\{name}"))
        return ""


def _raised(html: str) -> str:
    return _RAISED_SYMBOLS.get(html, f"<sup>{html}</sup>")


def _character(text: str, before: str, after: str | _Group, in_maths: bool) -> str:
    if text.isspace() or text == "&":
        return "" if in_maths else " "
    if text == "~":
        # To LaTeX it is a space, but between numbers or Hangul a model means a range.
        beside = before[-1:] + (after if isinstance(after, str) else "")
        return " " if re.search("[a-zA-Z]", beside) or not beside.strip() else _escaped(text)
    return {"--": "–", "---": "—"}.get(text) or _escaped(text)


# --- LaTeX in another format's cell


def latex_to_html(text: str) -> str:
    """Turn the maths, escapes and symbols in a cell's HTML or Markdown into HTML."""

    def printed(found: re.Match[str]) -> str:
        if maths := found["round"] or found["marked"] or found["plain"]:
            return _Printer().html(_tree(unescape(maths))[0].nodes, in_maths=True)
        if found["command"]:
            html = _Printer().html(_tree(unescape(found[0]))[0].nodes, in_maths=False)
            return found[0] if html.startswith(_escaped("\\")) or not html else html
        return _escaped(found["escaped"]) if found["escaped"] else found[0]

    return _IN_TEXT.sub(printed, text)


def with_latex_read(table: Table) -> Table:
    def read(cell: Cell) -> Cell:
        if not re.search(r"[\\$]", cell.text):
            return cell
        printed = read_cell(latex_to_html(cell_html(cell)))
        return replace(cell, text=printed.text, superscripts=printed.superscripts)

    return replace(table, cells=tuple(map(read, table.cells)))


# --- A tabular


def split_at_tabulars(text: str) -> Iterator[str | Table]:
    """Yield each outermost `tabular` as a table, and the texts around them."""
    end = 0
    if TABULAR.search(text):
        text = _COMMENT.sub(r"\1", text)
    while found := TABULAR.search(text, end):
        yield text[end : found.start()]
        tree, end = _tree(text, found.start(), one_group=True)
        yield from (_table(node) for node in tree.nodes if isinstance(node, _Group))
    yield text[end:]


def _table(tabular: _Group) -> Table:
    written: list[list[list[str | _Group]]] = [[[]]]
    for node in _body(tabular):
        if node == _ROW_END:
            written.append([[]])
        elif node == "&":
            written[-1].append([])
        else:
            written[-1][-1].append(node)
    check_size(sum(map(len, written)), 1)
    rows = [list(_row(cells)) for cells in written]
    # Rules alone make no row.
    rows = [cells for cells in rows if cells[1:] or cells[0].text or cells[0].col_span > 1]
    check_size(len(rows), max((cells[-1].cols.stop for cells in rows), default=0))
    return fill_gaps(_with_rows_merged(rows), PADDING)


def _row(cells: Iterable[list[str | _Group]]) -> Iterator[Cell]:
    col = 0
    for nodes in cells:
        printer = _Printer()
        cell = read_cell(printer.html(nodes, in_maths=False))
        yield replace(cell, col=col, row_span=printer.row_span, col_span=printer.col_span)
        col += printer.col_span


def _with_rows_merged(rows: list[list[Cell]]) -> list[Cell]:
    """A `multirow` takes the blank cells below it, or with a negative count those above it."""
    cells = {(row, cell.col): cell for row, written in enumerate(rows) for cell in written}
    spanning = [(place, cell) for place, cell in cells.items() if cell.row_span != 1]
    merged = []
    for (row, col), cell in spanning:
        step, end = (1 if cell.row_span > 0 else -1), row
        while abs(end - row) + 1 < abs(cell.row_span):
            covered = [(end + step, c) for c in cell.cols if (end + step, c) in cells]
            blanks = [cells[at] for at in covered if not cells[at].text and cells[at].row_span == 1]
            if sum(blank.col_span for blank in blanks) != cell.col_span or covered[0][1] != col:
                break
            if len(blanks) < len(covered):
                break
            for place in covered:
                del cells[place]
            end += step
        del cells[row, col]
        merged.append(replace(cell, row=min(row, end), row_span=abs(end - row) + 1))
    return merged + [replace(cell, row=row) for (row, _), cell in cells.items()]
