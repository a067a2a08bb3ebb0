"""The BROS paper's claims at equal budgets: `python -m benchmarks.bros_claims TRAIN CHECK`.

Each variant is trained from scratch on TRAIN's real tables by `train bros`, for the same steps,
and scored on CHECK's true words. Finished variants in `--output` are reused.
"""

import argparse
import random
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, fields, replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import get_args

import torch

from hwpgt.dataset.store import Dataset
from hwpgt.execution.devices import choose_device
from hwpgt.extraction.bros.config import SIZES, Config, Decoder, WordOrder
from hwpgt.extraction.bros.extractor import BrosExtractor
from hwpgt.extraction.bros.network import load_checkpoint
from hwpgt.stages.train_bros import train_bros
from hwpgt.training.bros.examples import Source, read_sources, validate
from hwpgt.training.bros.settings import BrosSettings

ALL_SPLITS = ("train", "validation", "test")
COLUMNS = ("Entity F1, SPADE", "Entity F1, BIO", "Link F1", "Neighbour link F1")
PRETRAINING_SHARE = 0.25
DEFAULT_STEPS = 800
# Both get 1D positions, as in the paper. Without them the order of the words could not matter.
SCALES = {
    "tiny": BrosSettings(
        shape=Config(
            hidden_size=64,
            n_heads=4,
            n_layers=2,
            n_entity_layers=1,
            inner_size=128,
            pair_size=24,
            n_frequencies=4,
            n_positions=192,
            window_tokens=192,
        ),
        batch_tokens=256,
        max_words=64,
        learning_rate=6e-3,
    ),
    "large": BrosSettings(shape=replace(SIZES["large"], n_positions=768), batch_tokens=4096),
}


@dataclass(frozen=True)
class Budget:
    train: Path
    check: Path
    output: Path
    size: str
    steps: int
    sample: int
    device: str

    @classmethod
    def of(cls, given: argparse.Namespace) -> "Budget":
        return cls(*(getattr(given, field.name) for field in fields(cls)))


def variants(budget: Budget) -> dict[str, BrosSettings]:
    n_pretraining = round(budget.steps * PRETRAINING_SHARE)
    base = replace(
        SCALES[budget.size],
        from_scratch=True,
        pretraining_steps=n_pretraining,
        steps=budget.steps - n_pretraining,
        splits=("train", "test"),
    )
    shape, papers = base.shape, replace(base.shape, pair_size=0)
    return {
        "base": base,
        "another seed": replace(base, seed=1),
        "cell order": replace(base, shape=replace(shape, order="given")),
        "x then y": replace(base, shape=replace(shape, order="xy")),
        "shuffled": replace(base, shape=replace(shape, order="shuffled")),
        **{f"{n} tables": replace(base, max_tables=n) for n in (5, 10, 100)},
        "no area masking": replace(base, area_masking=False),
        "no pre-training": replace(base, pretraining_steps=0, steps=budget.steps),
        "absolute positions": replace(base, shape=replace(shape, boxes="absolute")),
        "no pair geometry": replace(base, shape=papers),
        "no pair geometry, absolute": replace(base, shape=replace(papers, boxes="absolute")),
    }


def sampled_tables(dataset: Path, size: int) -> list[Source]:
    tables = [s for s in read_sources([Dataset.open(dataset)], ALL_SPLITS) if not s.is_layout]
    tables.sort(key=lambda table: table.table_id)
    return random.Random(0).sample(tables, min(size, len(tables)))


def by_both_decoders(
    weights: str | Path | None, tables: list[Source], device: str, order: WordOrder
) -> list[float | None]:
    """The figures of COLUMNS."""
    network, digest = load_checkpoint(weights)
    network.to(choose_device(device))
    scores = []
    for decoder in get_args(Decoder):
        network.config = replace(network.config, order=order, decoder=decoder)
        scores.append(validate(BrosExtractor(network, digest), tables, order == "given"))
    spade, bio = scores
    return [spade.entity_f1, bio.entity_f1, spade.link_f1, spade.neighbour_link_f1]


def figures_of(budget: Budget, name: str) -> list[float | None]:
    torch.set_num_threads(1)
    settings = variants(budget)[name]
    folder = budget.output / name.replace(",", "").replace(" ", "-")
    train_bros(budget.train, folder, settings, budget.device, workers=0)
    tables = sampled_tables(budget.check, budget.sample)
    return by_both_decoders(folder, tables, budget.device, settings.shape.order)


def print_table(corner: str, columns: tuple[str, ...], rows: dict[str, list[float | None]]) -> None:
    print(f"\n| {corner} |", " | ".join(columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    for name, figures in rows.items():
        print(f"| {name} |", " | ".join("n/a" if f is None else f"{f:.3f}" for f in figures), "|")


def print_claims(budget: Budget, n_jobs: int) -> None:
    names = list(variants(budget))
    with ProcessPoolExecutor(n_jobs, get_context("spawn")) as pool:
        rows = dict(zip(names, pool.map(partial(figures_of, budget), names), strict=True))
    print_table(f"{budget.steps} steps each", COLUMNS, rows)


def add_budget_arguments(arguments: argparse.ArgumentParser) -> None:
    arguments.add_argument("--output", type=Path, default=Path("out/bros-claims"))
    arguments.add_argument("--size", default="tiny", choices=list(SCALES), help="large wants a GPU")
    arguments.add_argument("--sample", type=int, default=150, help="tables to score or time")
    arguments.add_argument("--steps", type=int, default=DEFAULT_STEPS, help="for each variant")
    arguments.add_argument("--jobs", type=int, default=1, help="variants trained side by side")
    arguments.add_argument("--device", default="auto", choices=["auto", "cpu", "cuda"])


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("train", type=Path)
    arguments.add_argument("check", type=Path)
    add_budget_arguments(arguments)
    given = arguments.parse_args()
    print_claims(Budget.of(given), given.jobs)


if __name__ == "__main__":
    main()
