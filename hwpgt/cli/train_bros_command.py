"""`hwpgt train bros`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import click

from hwpgt.bros.config import SIZES, Decoder
from hwpgt.cli.shared import json_option, print_json
from hwpgt.cli.train_shared import device_option, score_lines, split_option
from hwpgt.training.bros.settings import DEFAULT_BROS_SETTINGS, BrosSettings

_Function = Callable[..., None]

_SCORES = ("entity_f1", "link_f1", "neighbour_link_f1", "record_match")


def _setting(flag: str, kind: Any, meaning: str, **more: Any) -> Callable[[_Function], _Function]:
    default = getattr(DEFAULT_BROS_SETTINGS, flag.removeprefix("--").replace("-", "_"))
    return click.option(flag, type=kind, default=default, show_default=True, help=meaning, **more)


@click.command("bros")
@click.argument(
    "datasets", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="DATASET..."
)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    default="bros-weights",
    show_default=True,
    metavar="FOLDER",
    help="For the weights and checkpoints.",
)
@click.option(
    "--init",
    metavar="NAME",
    help="Start from a BERT or BROS, on the hub or in a folder, or from an earlier run's folder.  "
    "[default: the shipped weights]",
)
@click.option("--from-scratch", is_flag=True, help="Start from random weights.")
@click.option(
    "--size",
    type=click.Choice(list(SIZES)),
    help="With --from-scratch. small is the shipped size; large wants a GPU.  [default: small]",
)
@_setting("--pretraining-steps", click.IntRange(0), "Of guessing masked words.", metavar="N")
@click.option(
    "--area-masking/--no-area-masking",
    default=DEFAULT_BROS_SETTINGS.area_masking,
    show_default=True,
    help="In pre-training, mask whole areas as well as single tokens.",
)
@_setting("--steps", click.IntRange(0), "Of fine-tuning on the labels.", metavar="N")
@_setting("--batch-tokens", click.IntRange(1), "About so many tokens a step.", metavar="N")
@_setting("--max-words", click.IntRange(8), "Cut tables to about this size: faster.", metavar="N")
@_setting(
    "--learning-rate",
    click.FloatRange(0, 1, min_open=True),
    "[default: suits the starting point]",
    metavar="RATE",
)
@_setting("--made-up-share", click.FloatRange(0, 1), "Of tables in a batch.", metavar="SHARE")
@_setting("--max-tables", click.IntRange(1), "Fine-tune on so many tables only.", metavar="N")
@_setting("--decoder", click.Choice(get_args(Decoder)), "How the weights will find entities.")
@split_option
@_setting("--seed", click.IntRange(0, 2**32), "Of the weights and the batches.", metavar="N")
@device_option
@click.option(
    "--workers",
    type=click.IntRange(0),
    metavar="N",
    help="Processes that draw batches.  [default: on a GPU, one on each spare core]",
)
@json_option
def command(
    datasets: tuple[Path, ...],
    output: Path,
    size: str | None,
    device: str,
    workers: int | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Train the entity and link extractor, and score it on the validation split.

    It learns the datasets' own classes. After an interruption, the same command goes on from its
    last checkpoint.
    """
    from hwpgt.stages.train_bros import train_bros

    if size and not settings["from_scratch"]:
        raise click.UsageError("--size goes with --from-scratch: other starts have their own size.")
    chosen = BrosSettings(shape=SIZES[size or "small"], **settings)
    trained = train_bros(datasets, output, chosen, device, workers)
    if as_json:
        print_json(trained.to_dict())
        return
    click.echo(f"Trained on {trained.n_tables:,} tables. Classes: {', '.join(trained.classes)}.")
    if trained.after.tables:
        click.echo(f"On {trained.after.tables:,} validation tables, with true words:")
        click.echo(score_lines(_SCORES, trained.before, trained.after))
    else:
        click.echo("The validation split has no unseen labelled table, so there is no score.")
    click.echo(f"Use the weights with: hwpgt extract --weights {output}")
