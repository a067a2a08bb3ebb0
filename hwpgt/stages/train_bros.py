"""`hwpgt train bros`: pre-train and fine-tune the extractor, then score it on validation tables."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch

from hwpgt.dataset.shards import atomic_file, write_text
from hwpgt.dataset.splits import record_documents
from hwpgt.dataset.store import Dataset, stable_id_of
from hwpgt.errors import HwpgtError
from hwpgt.execution.devices import choose_device
from hwpgt.execution.progress import progress
from hwpgt.extraction.bros import load_extractor
from hwpgt.extraction.bros.network import Network, to_bytes
from hwpgt.extraction.bros.torch_steps import extractor_of
from hwpgt.extraction.bros.weights_file import WEIGHTS_NAME
from hwpgt.metrics.entities import EntityScores
from hwpgt.paths import Paths, path_list
from hwpgt.training.bros.examples import Source, read_sources, some_labelled, validate, with_looks
from hwpgt.training.bros.phases import FineTuning, Pretraining
from hwpgt.training.bros.sampling import TableSampler
from hwpgt.training.bros.settings import DEFAULT_BROS_SETTINGS, BrosSettings
from hwpgt.training.bros.start import fitted_to, load_start, pretrained_optimisers
from hwpgt.training.loop import Phase, fit, optimisers_for, training_into
from hwpgt.training.validation import partition
from hwpgt.weights import EXAMPLES_NAME, RUN_NAME

_DECAY_SHARE = 0.7
_TABLES_TO_VALIDATE_AS_IT_GOES = 200


@dataclass(frozen=True, slots=True)
class TrainedBros:
    """The result of training. The scores are on the validation split, with true cells or words."""

    weights: str
    n_tables: int
    classes: tuple[str, ...]
    before: EntityScores | None
    """These are the starting weights' scores, if they had the same classes."""
    after: EntityScores

    def to_dict(self) -> dict[str, Any]:
        scores = {"before": self.before and self.before.to_dict(), "after": self.after.to_dict()}
        return asdict(self) | scores


def train_bros(
    datasets: Paths,
    output: str | Path,
    settings: BrosSettings = DEFAULT_BROS_SETTINGS,
    device: str = "auto",
    workers: int | None = None,
) -> TrainedBros:
    """Write weights into the folder `output`. Called again alike, it goes on where it stopped.

    `workers` sample the batches, and change none. By default a GPU gets one on each spare core.
    """
    _check(settings)
    opened = [Dataset.open(dataset, needs=["tables"]) for dataset in path_list(datasets)]
    folder, on_device = Path(output), choose_device(device)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        # A mistake in the starting point shows before the tables are read.
        start = load_start(settings)
        parts = partition(opened, settings.splits, settings.hold_out, start.network.trained_on)
        sources = list(read_sources(opened, parts.training, settings.tables_per_document))
        _labelled(sources, settings)
        network = fitted_to(start.network, sources, settings).to(on_device)
    documents = record_documents(opened, {source.document for source in sources})
    network.trained_on = start.network.trained_on | documents
    # Weights count by their content, so that a run can be resumed from another folder or host.
    record = asdict(settings) | {
        "init": start.digest,
        "splits": sorted(settings.splits),
        "hold_out": stable_id_of(sorted(parts.held_out)),
        "tables": stable_id_of(sources),
    }
    with training_into(folder, record):
        unseen = read_sources(opened, parts.held_out, settings.tables_per_document)
        held_out = list({s.table_id: s for s in unseen if not s.is_unscored}.values())
        if network.config.reads_cells or settings.relabel:
            sources, held_out = (
                with_looks(each, opened, folder / EXAMPLES_NAME, progress, settings.relabel)
                for each in (sources, held_out)
            )
        labelled = _labelled(sources, settings)
        rate = settings.learning_rate or start.learning_rate
        for phase in _phases(network, sources, labelled, held_out, settings, rate):
            fit(phase, folder, settings.seed, progress, workers)
        with atomic_file(folder / WEIGHTS_NAME) as scratch:
            scratch.write_bytes(to_bytes(network))

    is_comparable = start.is_trained and start.network.config.classes == network.config.classes
    trained = TrainedBros(
        str(folder / WEIGHTS_NAME),
        len(labelled),
        network.config.classes,
        validate(load_extractor(settings.init, device), held_out) if is_comparable else None,
        validate(load_extractor(folder, device), held_out),
    )
    write_text(folder / RUN_NAME, json.dumps(record | {"result": trained.to_dict()}, indent=2))
    return trained


def _check(settings: BrosSettings) -> None:
    if settings.from_scratch and settings.init:
        raise HwpgtError("--from-scratch and --init name two starting points. Give one.")
    if not settings.steps and not settings.pretraining_steps:
        raise HwpgtError("There is nothing to train: --steps and --pretraining-steps are both 0.")


def _labelled(sources: list[Source], settings: BrosSettings) -> list[Source]:
    if settings.max_tables:
        sources = some_labelled(sources, settings.max_tables, settings.seed)
    if not any(source.truth.has_classes for source in sources):
        raise HwpgtError(
            f"No table in the split {' or '.join(settings.splits)} has entity classes. Run "
            "`hwpgt build` again, or `hwpgt import --format spade` or `funsd`."
        )
    return sources


def _phases(
    network: Network,
    sources: Sequence[Source],
    labelled: Sequence[Source],
    held_out: Sequence[Source],
    settings: BrosSettings,
    rate: float,
) -> Iterator[Phase[Any]]:
    def phase(name: str, task: Pretraining | FineTuning, n_steps: int) -> Phase[Any]:
        optimisers = pretrained_optimisers if network.config.word_pieces else optimisers_for
        return Phase[Any](
            name,
            network,
            task.sample,
            task.loss,
            n_steps,
            rate,
            _DECAY_SHARE,
            optimisers,
            settings.repeats,
        )

    some = some_labelled(held_out, _TABLES_TO_VALIDATE_AS_IT_GOES, 0)

    def score() -> float:
        scores = validate(extractor_of(network), some)
        return ((scores.entity_f1 or 0) + (scores.link_f1 or 0)) / 2

    sampler = TableSampler(sources, network.config, settings)
    if settings.pretraining_steps:
        task = Pretraining(network, sampler, settings.area_masking)
        yield phase("pretraining", task, settings.pretraining_steps)
    if settings.steps:
        sampler = (
            sampler if labelled is sources else TableSampler(labelled, network.config, settings)
        )
        fine_tuning = phase("fine-tuning", FineTuning(network, sampler), settings.steps)
        yield replace(fine_tuning, validate=score) if some else fine_tuning
