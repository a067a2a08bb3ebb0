"""Controls that print as characters: overlapped characters, ruby text and form objects."""

from hwpgt.hwp.document import Run
from hwpgt.hwp.styles import CharStyle
from hwpgt.hwp.symbols import to_unicode


def overlapped(text: str, frame: str, style: CharStyle) -> Run:
    return Run(to_unicode(text), style, stand_in=True)


def ruby(text: str, annotation: str, style: CharStyle) -> Run:
    """Flat text has no place for the annotation, so the cell is flagged if there is one."""
    return Run(to_unicode(text), style, stand_in=bool(annotation.strip()))


def form_object(kind: str, caption: str, checked: bool, style: CharStyle) -> Run:
    """`kind` is HWPX's name for it."""
    caption = to_unicode(caption)
    if kind == "checkBtn":
        return Run(f"{'☑' if checked else '☐'} {caption}".rstrip(), style)
    if kind == "radioBtn":
        return Run(f"{'◉' if checked else '○'} {caption}".rstrip(), style)
    return Run(caption or " ", style, stand_in=True)
