"""What every report shares: the templates, in which document text is escaped."""

import os
from functools import cache
from pathlib import Path
from urllib.parse import quote, unquote

from jinja2 import Environment, PackageLoader, StrictUndefined

from hwpgt.metrics.entities import ENTITY_LABELS
from hwpgt.metrics.rules import MEASURES, rule_label
from hwpgt.metrics.scores import LABELS

NO_VALUE = "–"


def render_page(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


def link(target: Path, page: Path) -> str | None:
    """The address of `target` from the page at this path, if `target` is there."""
    if not target.exists():
        return None
    return quote(os.fsencode(os.path.relpath(target.resolve(), page.parent.resolve())))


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
    environment.filters["unquote"] = unquote
    environment.globals |= {"LABELS": LABELS, "ENTITY_LABELS": ENTITY_LABELS, "MEASURES": MEASURES}
    return environment
