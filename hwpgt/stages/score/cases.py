"""What there is to score: each image with its true tables and its answer, known by digests."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from hwpgt.dataset.runs.answers import AnswerKey, KeyedRows
from hwpgt.dataset.runs.info import Track
from hwpgt.dataset.runs.scope import Scope
from hwpgt.dataset.runs.truth import TrueDocument, TruePage, TruthKey, true_wholes, truth_keys
from hwpgt.dataset.shards import Row
from hwpgt.dataset.store import stable_id
from hwpgt.metrics.scores import TedsMode, signature
from hwpgt.table import GridView


@dataclass(frozen=True, slots=True)
class Case:
    """One crop, page or PDF. It is scored without regard to any other."""

    whole: TruePage | TrueDocument | None
    tables: tuple[TruthKey, ...]
    answer_key: AnswerKey | None
    is_stale: bool
    """Whether the answer is for an earlier version of the image."""
    digest: str
    """It hashes all that the scores depend on."""
    answer: Row | None = None
    """The stored answer, which is read only for a case that is to be scored."""

    @property
    def pair_digests(self) -> list[str]:
        return [stable_id(self.digest, table.labels.table_id) for table in self.tables]

    def with_answer(self, answers: KeyedRows) -> "Case":
        if not self.answer_key or self.is_stale:
            return self
        return replace(self, answer=answers.latest(self.answer_key.id))


def cases(
    scope: Scope,
    track: Track,
    answer_for: Callable[[str], AnswerKey | None],
    teds: TedsMode,
    grid: GridView = "canonical",
) -> Iterator[Case]:
    settings = signature(teds, grid)

    def case(whole: TruePage | TrueDocument | None, tables: list[TruthKey]) -> Case:
        key = answer_for(whole.page_id if whole else tables[0].labels.table_id)
        is_stale = key is not None and key.input_digest != (whole or tables[0]).image_digest
        digest = stable_id(settings, whole, *tables, key and key.digest, is_stale)
        return Case(whole, tuple(tables), key, is_stale, digest)

    wholes = {whole.page_id: whole for whole in true_wholes(scope, track)}
    waiting: dict[str, list[TruthKey]] = defaultdict(list)
    for table in truth_keys(scope, teds, grid):
        if track == "crops":
            yield case(None, [table])
        elif whole := wholes.get(table.labels.page_id or ""):
            waiting[whole.page_id].append(table)
            if len(waiting[whole.page_id]) == len(whole.tables):
                yield case(wholes.pop(whole.page_id), waiting.pop(whole.page_id))
    for whole in wholes.values():
        yield case(whole, waiting[whole.page_id])
