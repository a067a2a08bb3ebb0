"""The one generator of synthetic documents and tables.

- `random_text` is the text, and `random_tables` puts it into the specs of `table_spec`.
- `typeset` and `random_documents` make documents of specs, which `hwp5` and `hwpx` write as files.
- `blocks` and `layout` make word boxes and rules of specs, for training. `legibility` keeps their
  cells to the canonical grid, and `links` says which name which.
- `augment` and `degradation` vary such layouts, whether synthetic or real.
"""

from hwpgt.synth.hwp5 import write_hwp
from hwpgt.synth.hwpx import write_hwpx

__all__ = ["write_hwp", "write_hwpx"]
