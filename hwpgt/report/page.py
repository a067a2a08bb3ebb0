"""What every report shares: the templates, with document text escaped, and pictures inline."""

import base64
import io
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from hwpgt.metrics.entities import ENTITY_LABELS
from hwpgt.metrics.rules import MEASURES, rule_label
from hwpgt.metrics.scores import LABELS

NO_VALUE = "–"
WEBP_QUALITY = 60


def render_page(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


def image_uri(image: Image.Image, longest_side_px: int) -> str:
    """A small copy of the picture, as a `data:` URI."""
    small = image.convert("RGB")
    small.thumbnail((longest_side_px, longest_side_px), Image.Resampling.LANCZOS)
    encoded = io.BytesIO()
    small.save(encoded, "WEBP", quality=WEBP_QUALITY, method=2)
    return f"data:image/webp;base64,{base64.b64encode(encoded.getvalue()).decode()}"


def percent(share: float | None) -> str:
    """Only all is 100.0%, and only none is 0.0%."""
    if share is None:
        return NO_VALUE
    return f"{min(max(share, 0.001), 0.999) if 0 < share < 1 else share:.1%}"


def thousands(number: int | None) -> str:
    return NO_VALUE if number is None else f"{number:,}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("hwpgt.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "thousands": thousands, "rule_label": rule_label}
    environment.globals |= {"LABELS": LABELS, "ENTITY_LABELS": ENTITY_LABELS, "MEASURES": MEASURES}
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment
