"""The usual way from HWP to pixels, for comparison: hwp5html, WeasyPrint, pdf2image.

python -m benchmarks.chain FILE...

It prints the CPU seconds of its own start, and of each file that it could finish. The chain is
given every advantage: WeasyPrint is loaded once, and the pages are left uncompressed.
"""

import json
import resource
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from pdf2image import convert_from_path
from weasyprint import HTML

from benchmarks.commands import cpu_s

DPI = 200
LIMIT_CPU_S = 120
"""For hwp5html, and again for WeasyPrint. Giving up on its slowest files flatters the chain."""


def _limit_cpu() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (LIMIT_CPU_S, LIMIT_CPU_S))


def _give_up(*_: object) -> None:
    raise TimeoutError


def main(files: list[str]) -> None:
    start_s, finished = cpu_s(), {}
    hwp5html = Path(sys.executable).with_name("hwp5html")
    signal.signal(signal.SIGPROF, _give_up)
    for file in files:
        before_s = cpu_s()
        signal.setitimer(signal.ITIMER_PROF, LIMIT_CPU_S)
        # The three programs fail in many ways, and all mean the same here.
        with TemporaryDirectory() as folder, suppress(Exception):
            command = [str(hwp5html), "--output", folder, file]
            subprocess.run(command, check=True, capture_output=True, preexec_fn=_limit_cpu)
            pdf = Path(folder, "document.pdf")
            HTML(Path(folder, "index.xhtml")).write_pdf(pdf)
            convert_from_path(pdf, DPI, output_folder=folder, paths_only=True)
            finished[file] = cpu_s() - before_s
        signal.setitimer(signal.ITIMER_PROF, 0)
    print(json.dumps({"start_s": start_s, "finished": finished}))


if __name__ == "__main__":
    main(sys.argv[1:])
