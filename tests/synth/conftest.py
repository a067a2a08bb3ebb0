from dataclasses import fields, is_dataclass

import pytest

from hwpgt.hwp.document import Columns
from hwpgt.synth import write_hwp, write_hwpx


@pytest.fixture(params=[write_hwp, write_hwpx], ids=["hwp", "hwpx"], scope="session")
def write(request):
    return request.param


@pytest.fixture(scope="session")
def by_value():
    """Tables compare by identity, so documents are compared as plain data."""

    def plain(value):
        if value == Columns():
            return None  # Every section in a file starts with a column layout.
        if is_dataclass(value):
            return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
        if isinstance(value, tuple):
            return [plain(part) for part in value]
        return round(value, 2) if isinstance(value, float) else value

    return plain
