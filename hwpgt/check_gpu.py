"""Check that the parser, the extractor and training agree on the GPU and the CPU, and time them.

Exit status: 0 they agree, 2 they do not, or the check could not be done.
"""

# It is no command of `hwpgt`, since a bare GPU host lacks click.

import json
import sys
import traceback
from argparse import ArgumentParser
from collections.abc import Sequence

from hwpgt.errors import HwpgtError
from hwpgt.execution.cards import Cards
from hwpgt.stages.check_gpu import check_gpu
from hwpgt.stages.check_gpu.comparison import DEFAULT_EFFORT, Comparison, Effort


def main(
    arguments: Sequence[str] | None = None,
    cards: Cards | None = None,
    effort: Effort = DEFAULT_EFFORT,
) -> int:
    parser = ArgumentParser("python -m hwpgt.check_gpu", description=__doc__)
    parser.add_argument("dataset", help="a folder that `hwpgt build` wrote")
    parser.add_argument("--workers", type=int, metavar="N", help="default: one a core")
    parser.add_argument("--json", action="store_true", help="print only JSON on stdout")
    given = parser.parse_args(arguments)
    found = []
    try:
        for comparison in check_gpu(given.dataset, given.workers, cards, effort):
            found.append(comparison)
            print(_text(comparison), file=sys.stderr if given.json else sys.stdout, flush=True)
    except (HwpgtError, OSError) as error:
        print(f"hwpgt: {error}", file=sys.stderr)
        return HwpgtError.exit_status
    except Exception:
        traceback.print_exc()
        return HwpgtError.exit_status
    agrees = all(comparison.agrees for comparison in found)
    if given.json:
        print(json.dumps({"ok": agrees, "checks": [each.to_dict() for each in found]}))
    else:
        print("The GPU agrees with the CPU." if agrees else "The GPU DIFFERS. Use --device cpu.")
    return 0 if agrees else HwpgtError.exit_status


def _text(found: Comparison) -> str:
    speeds = f"{found.gpu_per_s:,.1f} {found.unit} a second, and {found.cpu_per_s:,.1f} on the CPU"
    gaps = (f"\n{'':8}{gap.of}: {gap.size:.3%} (limit {gap.limit:.1%})" for gap in found.gaps)
    return f"{'ok' if found.agrees else 'DIFFERS':8}{found.name}: {speeds}{''.join(gaps)}"


if __name__ == "__main__":
    sys.exit(main())
