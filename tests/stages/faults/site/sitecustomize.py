"""On the path of a process under test: a document with a `.fault` file beside it misbehaves."""

import os
import sys
from pathlib import Path


def _on_event(event, arguments):
    is_labelling = "hwpgt.stages.build.rows" in sys.modules
    if event == "open" and is_labelling and str(path := arguments[0]).endswith(".hwpx"):
        fault = Path(f"{path}.fault")
        if fault.exists():
            from tests.execution.faults import misbehave

            kind = fault.read_text()
            if kind.endswith(" once"):
                fault.unlink()
            Path(f"{path}.reached").write_text(str(os.getpid()))
            misbehave(kind.removesuffix(" once"))


if "hwpgt.execution.pool" in sys.orig_argv[-1] and not os.environ.get("IMMUNE"):
    sys.addaudithook(_on_event)
