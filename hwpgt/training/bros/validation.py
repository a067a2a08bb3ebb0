"""Score an extractor on true words."""

from collections.abc import Iterable
from random import Random

from hwpgt.bros import Extractor
from hwpgt.entities import NO_CELL
from hwpgt.metrics.entities import EntityScores, score_extraction, total_entity_scores
from hwpgt.table import Word
from hwpgt.training.bros.sources import Source


def validate(
    extractor: Extractor, sources: Iterable[Source], in_cell_order: bool = False
) -> EntityScores:
    """Layout tables are left out. Cell order gives the answer away: it is only for comparison."""
    scored = [source for source in sources if not source.is_layout]
    tables = [[Word(word.text, word.box, NO_CELL) for word in source.words] for source in scored]
    for words in [] if in_cell_order else tables:
        Random(0).shuffle(words)
    return total_entity_scores(
        score_extraction(source.truth, found, has_grid=source.table is not None)
        for source, found in zip(scored, extractor.extract(tables), strict=True)
    )
