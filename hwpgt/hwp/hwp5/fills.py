"""Borders, fills and the pictures that they and shapes refer to."""

from hwpgt.hwp.codes import BORDER_WIDTHS_MM, LINE_KINDS, border_width_pt, colour, optional_colour
from hwpgt.hwp.hwp5.container import Container
from hwpgt.hwp.hwp5.records import Cursor, bits
from hwpgt.hwp.styles import Border, BorderFill, Fill, Gradient, Image

_SOLID_FILL, _IMAGE_FILL, _GRADIENT_FILL = 1, 2, 4
_LINEAR = 1
_LINKED = 0
_COMPRESSION = {1: True, 2: False}


class Pictures:
    """Inflates each embedded file once, when it is first shown."""

    def __init__(self, container: Container, bin_data: list[bytes]) -> None:
        self._container = container
        self._bin_data = bin_data
        self._images: dict[int, Image] = {}

    def image(self, number: int) -> Image:
        if number not in self._images:
            self._images[number] = Image(self._data(number))
        return self._images[number]

    def _data(self, number: int) -> bytes:
        if not 0 < number <= len(self._bin_data):
            return b""
        cursor = Cursor(self._bin_data[number - 1])
        flags, stream_number = cursor.take("HH")
        if bits(flags, 0, 4) == _LINKED:
            return b""
        name = f"BIN{stream_number:04X}.{cursor.string()}"
        return self._container.picture(name, _COMPRESSION.get(bits(flags, 4, 2)))


def read_border_fill(data: bytes, pictures: Pictures) -> BorderFill:
    cursor = Cursor(data)
    flags = cursor.number("H")
    left, right, top, bottom, diagonal = (_border(*cursor.take("BBI")) for _ in range(5))
    slash = diagonal if bits(flags, 2, 3) else None
    backslash = diagonal if bits(flags, 5, 3) else None
    middle = diagonal if bits(flags, 13) else None
    return BorderFill(
        *(left, right, top, bottom, slash, backslash),
        read_fill(cursor, pictures),
        mid_horizontal=middle if bits(flags, 8, 2) else None,
        mid_vertical=middle if bits(flags, 10) else None,
    )


def read_fill(cursor: Cursor, pictures: Pictures) -> Fill | None:
    kinds = cursor.number("I")
    color = hatch_color = gradient = image = None
    if kinds & _SOLID_FILL:
        face, hatch, pattern = cursor.take("IIi")
        color, hatch_color = optional_colour(face), colour(hatch) if pattern >= 0 else None
    if kinds & _GRADIENT_FILL:
        gradient = _gradient(cursor)
    if kinds & _IMAGE_FILL:
        image = pictures.image(cursor.number("4xH"))
    fill = Fill(color, hatch_color, gradient, image)
    return None if fill == Fill() else fill


def _border(kind_code: int, width_code: int, bgr: int) -> Border | None:
    kind = LINE_KINDS[kind_code]
    width_mm = BORDER_WIDTHS_MM[width_code if width_code < len(BORDER_WIDTHS_MM) else 0]
    return Border(kind, border_width_pt(width_mm), colour(bgr)) if kind else None


def _gradient(cursor: Cursor) -> Gradient | None:
    kind, angle_deg, count = cursor.take("Bi12xI")
    if count > 2:
        cursor.repeated("i", count)  # where each colour lies
    colors = tuple(colour(bgr) for (bgr,) in cursor.repeated("I", count))
    return Gradient(colors, kind > _LINEAR, float(angle_deg)) if colors else None
