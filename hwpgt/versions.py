"""The version of each kind of output. Stored work is done again when its version rises.

Raise one whenever the same input would give another output. tests/test_versions.py keeps a digest
of each kind's outputs, and fails if they change while the version here does not.
"""

LABELS = 5
"""The rows that `build` makes of a document: their labels and their pixels."""
SCANS = 1
"""The rows that `align` makes of a scan, and its index of pages."""
METRICS = 6
"""The scores of a pair of tables."""
ENTITY_METRICS = 2
"""The scores of a pair of extractions."""

# These are in the signatures of parsers and extractors, beside a digest of their weights.
PARSER = 8
EXTRACTOR = 4
BROS_PARSER = 2
TATR = 2
IMG2TABLE = 3
PYMUPDF = 1
ENDPOINT = 4
