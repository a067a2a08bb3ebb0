"""The BROS paper's claims at equal budgets: `python -m benchmarks.bros_claims TRAIN CHECK`.

Each variant is trained from scratch on TRAIN's real tables by `train bros`, for the same steps,
and scored on CHECK's true words. Finished variants in `--output` are reused. It wants a GPU.
"""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import torch

from hwpgt.bros.checkpoint import load_checkpoint
from hwpgt.bros.config import Config
from hwpgt.bros.extractor import BrosExtractor
from hwpgt.dataset.store import Dataset
from hwpgt.parsers.device import choose_device
from hwpgt.stages.train_bros import train_bros
from hwpgt.training.bros.settings import BrosSettings
from hwpgt.training.bros.sources import read_sources
from hwpgt.training.bros.validation import validate

ALL_SPLITS = ("train", "validation", "test")
COLUMNS = ("Entity F1, SPADE", "Entity F1, BIO", "Link F1", "Neighbour link F1")
PAPER = Config(pair_size=0, n_positions=512, window_tokens=512)
OURS = Config(window_tokens=512)
PRETRAINING_SHARE = 0.25
DEFAULT_STEPS = 1600


@dataclass(frozen=True)
class Budget:
    train: Path
    check: Path
    output: Path
    steps: int
    device: str


def variants(steps: int) -> dict[str, BrosSettings]:
    n_pretraining = round(steps * PRETRAINING_SHARE)
    paper = BrosSettings(
        from_scratch=True,
        shape=PAPER,
        pretraining_steps=n_pretraining,
        steps=steps - n_pretraining,
        batch_tokens=4096,
        splits=("train", "test"),
    )
    return {
        "paper": paper,
        "paper, another seed": replace(paper, seed=1),
        "paper, cell order": replace(paper, shape=replace(PAPER, order="given")),
        "paper, x then y": replace(paper, shape=replace(PAPER, order="xy")),
        "paper, shuffled": replace(paper, shape=replace(PAPER, order="shuffled")),
        **{f"paper, {n} tables": replace(paper, max_tables=n) for n in (5, 10, 100)},
        "paper, no area masking": replace(paper, area_masking=False),
        "paper, no pre-training": replace(paper, pretraining_steps=0, steps=steps),
        "paper, absolute positions": replace(paper, shape=replace(PAPER, boxes="absolute")),
        "ours": replace(paper, shape=OURS),
        "ours, 10 tables": replace(paper, shape=OURS, max_tables=10),
        "ours, absolute positions": replace(paper, shape=replace(OURS, boxes="absolute")),
    }


def figures_of(budget: Budget, name: str) -> list[float | None]:
    torch.set_num_threads(1)
    settings = variants(budget.steps)[name]
    folder = budget.output / name.replace(",", "").replace(" ", "-")
    train_bros(budget.train, folder, settings, budget.device, workers=0)
    network, digest = load_checkpoint(folder)
    network.to(choose_device(budget.device))
    tables = list(read_sources([Dataset.open(budget.check)], ALL_SPLITS))
    in_cell_order = settings.shape.order == "given"
    spade = validate(BrosExtractor(network, digest), tables, in_cell_order)
    network.config = replace(network.config, decoder="bio")
    bio = validate(BrosExtractor(network, digest), tables, in_cell_order)
    figures = [spade.entity_f1, bio.entity_f1, spade.link_f1, spade.neighbour_link_f1]
    (folder / "figures.json").write_text(json.dumps(dict(zip(COLUMNS, figures, strict=True))))
    return figures


def print_table(corner: str, columns: tuple[str, ...], rows: dict[str, list[float | None]]) -> None:
    print(f"\n| {corner} |", " | ".join(columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    for name, figures in rows.items():
        print(f"| {name} |", " | ".join("n/a" if f is None else f"{f:.3f}" for f in figures), "|")


def print_claims(budget: Budget, n_jobs: int) -> None:
    names = list(variants(budget.steps))
    with ProcessPoolExecutor(n_jobs, get_context("spawn")) as pool:
        rows = dict(zip(names, pool.map(partial(figures_of, budget), names), strict=True))
    print_table(f"{budget.steps} steps each", COLUMNS, rows)


def add_budget_arguments(arguments: argparse.ArgumentParser) -> None:
    arguments.add_argument("--output", type=Path, default=Path("out/bros-claims"))
    arguments.add_argument("--steps", type=int, default=DEFAULT_STEPS, help="for each variant")
    arguments.add_argument("--jobs", type=int, default=1, help="variants trained side by side")
    arguments.add_argument("--device", default="auto", choices=["auto", "cpu", "cuda"])


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("train", type=Path)
    arguments.add_argument("check", type=Path)
    add_budget_arguments(arguments)
    given = arguments.parse_args()
    budget = Budget(given.train, given.check, given.output, given.steps, given.device)
    print_claims(budget, given.jobs)


if __name__ == "__main__":
    main()
