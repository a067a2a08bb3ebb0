"""`hwpgt train`."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from hwpgt.cli import train_bros_command
from hwpgt.cli.shared import json_option, print_json
from hwpgt.cli.train_shared import device_option, score_lines, split_option
from hwpgt.training.settings import DEFAULT_SETTINGS, TrainingSettings

_Function = Callable[..., None]

_PATH = click.Path(path_type=Path)
_SCORES = ("numeric_cell_match", "cell_match", "exact_structure", "teds")


def _steps_option(name: str, default: int, meaning: str) -> Callable[[_Function], _Function]:
    return click.option(
        name, type=click.IntRange(0), metavar="N", default=default, show_default=True, help=meaning
    )


@click.group("train")
def command() -> None:
    """Train the parser or the extractor, or fine-tune it on your own documents."""


command.add_command(train_bros_command.command, "bros")


@command.command("parser")
@click.argument("datasets", nargs=-1, required=True, type=_PATH, metavar="DATASET...")
@click.option(
    "-o",
    "--output",
    type=_PATH,
    default="weights",
    show_default=True,
    metavar="FOLDER",
    help="For the weights and checkpoints. Give it to other commands as --weights.",
)
@click.option("--weights", "start", metavar="FOLDER", help="Start from these.  [default: shipped]")
@click.option("--from-scratch", is_flag=True, help="Start from random weights.")
@click.option(
    "--glyphs",
    type=click.Path(exists=True, dir_okay=False),
    help="From `hwpgt train glyphs`: more fonts and wording to draw lines with.",
)
@_steps_option("--glyph-steps", DEFAULT_SETTINGS.glyph_steps, "From scratch: on drawn lines only.")
@_steps_option("--reading-steps", DEFAULT_SETTINGS.reading_steps, "On real and drawn lines.")
@_steps_option("--structure-steps", DEFAULT_SETTINGS.structure_steps, "On grids and pages.")
@click.option(
    "--batch-factor",
    type=click.IntRange(1, 64),
    metavar="N",
    default=DEFAULT_SETTINGS.batch_factor,
    show_default=True,
    help="Make every batch this many times larger. 8 suits a GPU.",
)
@click.option(
    "--rate-factor",
    type=click.FloatRange(0, 8, min_open=True),
    metavar="X",
    default=DEFAULT_SETTINGS.rate_factor,
    show_default=True,
    help="Multiply the learning rates. Long runs on many documents gain from 3.",
)
@click.option(
    "--repeats",
    type=click.IntRange(1, 8),
    metavar="N",
    default=DEFAULT_SETTINGS.repeats,
    show_default=True,
    help="Use each batch in this many steps, where a GPU would wait for new ones.",
)
@split_option
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, metavar="N", help="[default: 0]")
@device_option
@json_option
def parser_command(
    datasets: tuple[Path, ...], output: Path, device: str, as_json: bool, **settings: Any
) -> None:
    """Fine-tune the shipped weights on datasets, and score them on the validation split.

    After an interruption, the same command goes on from its last checkpoint.
    """
    from hwpgt.stages.train import train_parser

    trained = train_parser(datasets, output, TrainingSettings(**settings), device)
    if as_json:
        print_json(asdict(trained))
        return
    click.echo(
        f"Trained on {trained.n_tables:,} tables, {trained.n_lines:,} lines "
        f"and {trained.n_pages:,} pages."
    )
    if trained.after.tables:
        click.echo(f"On {trained.after.tables:,} validation tables:")
        click.echo(score_lines(_SCORES, trained.before, trained.after))
    else:
        click.echo("The validation split has no unseen data or form table, so there is no score.")
    click.echo(f"Use the weights with: --parser hwpgt --weights {output}")


@command.command("glyphs")
@click.argument("sources", nargs=-1, required=True, type=_PATH, metavar="PDF...")
@click.option("-o", "--output", type=_PATH, required=True, metavar="FILE", help="The glyph file.")
@json_option
def glyphs_command(sources: tuple[Path, ...], output: Path, as_json: bool) -> None:
    """Collect the fonts and wording of PDFs, or folders of them, for `train parser --glyphs`."""
    from hwpgt.stages.train_glyphs import collect_glyphs

    summary = collect_glyphs(sources, output)
    if as_json:
        print_json(asdict(summary))
    else:
        click.echo(
            f"{summary.n_glyphs:,} glyphs of {summary.n_faces} fonts and "
            f"{summary.n_text_lines:,} lines of text, from {summary.n_pdfs} PDFs."
        )
