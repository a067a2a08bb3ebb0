import pytest

from hwpgt.errors import HwpgtError
from hwpgt.formats.answers import Subject, read_tables
from hwpgt.stages.compare import compare

FORMS = {
    "html": "<table><tr><td>{}</td><td>$7</td></tr></table>",
    "markdown": "| {} | $7 |",
    "otsl": "<fcel>{}<fcel>$7<nl>",
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("written", "text", "raised"),
    [
        (r"12.5\%", "12.5%", ()),
        (r"$1 2 . 5 \%$", "12.5%", ()),
        (r"\(\triangle 300\)", "△300", ()),
        (r"$ \blacktriangle $3", "▲3", ()),
        (r"\triangle 300", "△ 300", ()),
        (r"$-1{,}200$", "-1,200", ()),
        (r"$-3.2$ 원", "-3.2 원", ()),
        (r"25.7 $ ^{1)} $", "25.7 1)", ((5, 7),)),
        (r"$5^{*}$와 $6^{*}$", "5*와 6*", ((1, 2), (5, 6))),
        (r"$\mathrm{m}^2$", "m2", ((1, 2),)),
        (r"$\text{CO}_2 \leq 30^{\circ}$", "CO2≤30°", ()),
        (r"$\textcircled{1}$ R\&D", "① R&D", ()),
        (r"$\unheard{3}$", r"\unheard3", ()),
        ("$100~$200", "$100~$200", ()),
        (r"$100 (5\%), $200", "$100 (5%), $200", ()),
        ("US$/HK$", "US$/HK$", ()),
        (r"\1,200 C:\times", r"\1,200 C:\times", ()),
    ],
)
def test_latex_in_cells(form, written, text, raised):
    [table] = read_tables(FORMS[form].format(written))
    assert [(c.text, c.superscripts) for c in table.cells] == [(text, raised), ("$7", ())]


def test_a_label_stays_as_written():
    [table] = read_tables(r"<td>$x^2$ 5\%", Subject(is_label=True))
    assert table.cells[0].text == r"$x^2$ 5\%"


def test_a_tabular_with_merged_cells():
    latex = r"""```latex
    \begin{table}[h]\centering\caption{예산}
    \begin{tabular}[t]{|l|p{2cm}|r|} \toprule % the heading
    \multirow{2}*{\textbf{구분}} & \multicolumn{2}{c|}{\makecell[c]{금액\\(원)}} \\
    \cmidrule(lr){2-3}
     & 1~3월 & R\&D \\[2pt] \hline
    [가] & \begin{tabular}{@{}c@{}}10\\20\end{tabular} & 3.1% \\
     & \multicolumn{2}{c}{\multirow{2}{*}{$\triangle$5}} \\
    \multirow{-2}{*}{계} & \multicolumn{2}{c}{} \\ \bottomrule
    \end{tabular}\end{table}
    ```"""
    html = (
        "<tr><td rowspan=2>구분<td colspan=2>금액<br>(원)<tr><td>1~3월<td>R&amp;D"
        "<tr><td>[가]<td>10<br>20<td>3.1%<tr><td rowspan=2>계<td rowspan=2 colspan=2>△5<tr>"
    )
    assert read_tables(latex) == read_tables(html)


def test_a_multirow_never_hides_a_text_and_an_open_tabular_ends():
    [table] = read_tables(r"\begin{tabular}{ll}\multirow{9}{*}{a} & 1 \\ b & 2")
    assert [cell.text for cell in table.cells] == ["a", "1", "b", "2"]


@pytest.mark.parametrize("body", ["{" * 999, r"\multicolumn{999999}{c}{a}"])
def test_limits(body):
    with pytest.raises(HwpgtError, match="more than"):
        read_tables(r"\begin{tabular}{l}" + body)


@pytest.mark.parametrize("case", ["latex-in-cells", "latex-tabular"])
def test_the_shared_cases(shared, case):
    folder = shared / "cases" / case
    totals = compare(folder / "truth.jsonl", folder / "prediction.jsonl").totals
    assert (totals.numeric_cell_match, totals.teds) == (1, 1)
