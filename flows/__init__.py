"""Prefect flows: the only code that imports Prefect.

Prefect reads its settings when it is imported, so they are set here first.
"""

import os
from pathlib import Path

_CACHE = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
HOME = Path(os.environ.get("HWPGT_HOME") or Path(_CACHE, "hwpgt")).absolute()
PREFECT_HOME = HOME / "prefect"
PREFECT_HOME.mkdir(parents=True, exist_ok=True)

os.environ.update(
    PREFECT_HOME=str(PREFECT_HOME),
    DO_NOT_TRACK="1",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
)
# Commands print their own results and errors; Prefect's log is still kept in its database.
os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
