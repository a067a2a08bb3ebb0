"""An entry's text as styled paragraphs."""

from dataclasses import replace

from hwpgt.hwp.document import Paragraph, Run
from hwpgt.hwp.styles import BLACK, Alignment, CharStyle
from hwpgt.synth import build
from hwpgt.synth.papers.look import Look
from hwpgt.synth.papers.sheet import Entry, Role
from hwpgt.synth.papers.sizing import ASIDE_SCALE, text_width_em

HANGING_BULLETS = ("○ ", "◦ ", "• ", "- ", "※ ", "ㅇ ")
NEGATIVE_SIGNS = ("△", "▽", "▼", "-", "−")
_LARGER_PT: dict[Role, float] = {"title": 2.0, "unit": -1.0, "footnote": -1.0}


def entry_paragraphs(entry: Entry, look: Look) -> list[Paragraph]:
    style = _char_style(entry, look)
    lines = [_runs(line, entry.stress, style, look) for line in entry.text.split("\n")]
    if entry.note:
        lines[-1].append(build.superscript(entry.note, style))
    if entry.aside:
        smaller = replace(style, size_pt=round(style.size_pt * ASIDE_SCALE, 1), bold=False)
        lines[-1].append(Run(entry.aside, smaller))
    made = [
        build.paragraph(
            *runs, style=style, align=_alignment(entry, look, line), line_spacing=look.line_spacing
        )
        for line, runs in enumerate(lines)
    ]
    if entry.role == "prose" and entry.text.startswith(HANGING_BULLETS):
        indent_pt = -round(text_width_em(entry.text[:2]) * look.size_pt * look.width, 2)
        made = [replace(p, style=replace(p.style, indent_pt=indent_pt)) for p in made]
    if entry.role != "prose":
        made = [replace(p, style=replace(p.style, break_hangul_anywhere=False)) for p in made]
    if entry.inner:
        made.append(build.paragraph(entry.inner, style=style, align="center", line_spacing=100))
    return made


def _runs(line: str, stress: str, style: CharStyle, look: Look) -> list[Run]:
    underlined = look.underline_stress
    stressed = replace(style, color=look.stress_color, underline=underlined, bold=not underlined)
    texts = line.partition(stress) if stress and stressed != style else (line, "", "")
    return [Run(*run) for run in zip(texts, (style, stressed, style), strict=True) if run[0]]


def _char_style(entry: Entry, look: Look) -> CharStyle:
    head = entry.role in ("head", "corner")
    negative = entry.role == "number" and entry.text.startswith(NEGATIVE_SIGNS)
    leads = head or entry.total or entry.role == "section"
    always_bold = entry.role == "title" or (entry.role == "stub" and look.bold_stubs)
    return build.font(
        look.head_font if head or entry.role == "title" else look.body_font,
        look.size_pt + _LARGER_PT.get(entry.role, 0.0),
        width=look.width,
        spacing=look.spacing,
        bold=always_bold or (leads and look.bold_heads),
        color=look.head_color if head else look.negative_color if negative else BLACK,
    )


def _alignment(entry: Entry, look: Look, line: int) -> Alignment:
    # Authors spread only plain Hangul labels across their cell.
    spreadable = not entry.note and not any(map(str.isascii, entry.text.replace(" ", "")))
    if entry.role == "stub" and look.stub_align == "distribute" and not spreadable:
        return "center"
    bulleted = entry.text[1:2] == " "
    by_role: dict[Role, Alignment] = {
        "corner": "left" if line else "right",
        "stub": look.stub_align,
        "item": "left",
        "section": "left",
        "number": look.number_align,
        "word": look.word_align,
        "prose": "left" if bulleted and look.prose_align == "center" else look.prose_align,
        "prompt": "left",
        "unit": "right",
        "footnote": "left",
    }
    return by_role.get(entry.role, "center")
