"""The `train` commands: parser, bros and glyphs."""

import tomllib
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

import click

from hwpgt.cli.options import json_option, print_json
from hwpgt.execution import DEVICES
from hwpgt.extraction.bros.config import SIZES, Decoder
from hwpgt.training.bros.settings import DEFAULT_BROS_SETTINGS, BrosSettings
from hwpgt.training.settings import DEFAULT_SETTINGS, TrainingSettings

_Function = Callable[..., None]

_EXTRACTOR_SCORES = ("entity_f1", "link_f1", "neighbour_link_f1", "record_match")
_PATH = click.Path(path_type=Path)
_PARSER_SCORES = ("numeric_cell_match", "cell_match", "exact_structure", "teds")


_split_option = click.option(
    "--split",
    "splits",
    type=click.Choice(["train", "test", "validation"]),
    multiple=True,
    default=DEFAULT_SETTINGS.splits,
    show_default=True,
    help="What to train on. May be repeated.",
)
_hold_out_option = click.option(
    "--hold-out",
    type=click.Path(exists=True, dir_okay=False),
    help="Validate on the documents that this lists, one name or pattern a line, and not on the "
    "validation split.",
)
_device_option = click.option(
    "--device", type=click.Choice(DEVICES), default="auto", show_default=True
)


def _follow_recipe(context: click.Context, option: click.Parameter, path: Path | None) -> None:
    """Make a recipe's values the defaults of the options that it names."""
    if not path:
        return
    try:
        recipe = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise click.BadParameter(f"{path} is not TOML in UTF-8: {error}") from error
    options = {
        flag: one for one in context.command.params for flag in one.opts if one is not option
    }
    context.default_map = {}
    for key, value in recipe.items():
        if not (named := options.get(f"--{key}")):
            raise click.BadParameter(f"{path} sets `{key}`, but there is no option --{key}.")
        is_path = isinstance(named.type, click.Path)
        value = str(path.parent / str(value)) if is_path else value
        is_alone = named.multiple and not isinstance(value, list)
        context.default_map[str(named.name)] = [value] if is_alone else value


_recipe_option = click.option(
    "--recipe",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    is_eager=True,
    expose_value=False,
    callback=_follow_recipe,
    help="A TOML file of values for these options. Those that you give here win.",
)


def _score_lines(names: Sequence[str], before: object | None, after: object) -> str:
    """Show each named score before and after training. A start from scratch has no `before`."""
    lines = []
    for name in names:
        values = [getattr(scores, name) for scores in (before, after) if scores]
        shown = " → ".join("n/a" if value is None else f"{value:.4f}" for value in values)
        lines.append(f"  {name:<20}{shown}")
    return "\n".join(lines)


def _setting(flag: str, kind: Any, meaning: str, **more: Any) -> Callable[[_Function], _Function]:
    default = getattr(DEFAULT_BROS_SETTINGS, flag.removeprefix("--").replace("-", "_"))
    return click.option(flag, type=kind, default=default, show_default=True, help=meaning, **more)


def _steps_option(name: str, default: int | None, meaning: str) -> Callable[[_Function], _Function]:
    return click.option(
        name, type=click.IntRange(0), metavar="N", default=default, show_default=True, help=meaning
    )


@click.group("train")
def train_command() -> None:
    """Train the parser or the extractor, or fine-tune it on your own documents."""


@train_command.command("bros")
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
@_setting("--max-words", click.IntRange(8), "Cut loose words to so many: faster.", metavar="N")
@_setting(
    "--loose-share", click.FloatRange(0, 1), "Of batches with words, not cells.", metavar="SHARE"
)
@_setting("--repeats", click.IntRange(1, 8), "Use each batch in so many steps.", metavar="N")
@_setting("--tables-per-document", click.IntRange(1), "Take no more than so many.", metavar="N")
@click.option(
    "--relabel", is_flag=True, help="Replace the stored labels by those of today's rules."
)
@_setting(
    "--learning-rate",
    click.FloatRange(0, 1, min_open=True),
    "[default: suits the starting point]",
    metavar="RATE",
)
@_setting("--made-up-share", click.FloatRange(0, 1), "Of tables in a batch.", metavar="SHARE")
@_setting("--max-tables", click.IntRange(1), "Fine-tune on so many tables only.", metavar="N")
@_setting("--decoder", click.Choice(get_args(Decoder)), "How the weights will find entities.")
@_split_option
@_hold_out_option
@_recipe_option
@_setting("--seed", click.IntRange(0, 2**32), "Of the weights and the batches.", metavar="N")
@_device_option
@click.option(
    "--workers",
    type=click.IntRange(0),
    metavar="N",
    help="Processes that draw batches.  [default: on a GPU, one on each spare core]",
)
@json_option
def bros_command(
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
        click.echo(f"On {trained.after.tables:,} validation tables, with true cells or words:")
        click.echo(_score_lines(_EXTRACTOR_SCORES, trained.before, trained.after))
    else:
        click.echo("The validation split has no unseen labelled table, so there is no score.")
    click.echo(f"Use the weights with: hwpgt extract --weights {output}")


@train_command.command("parser")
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
@_steps_option("--structure-steps", DEFAULT_SETTINGS.structure_steps, "On grids.")
@_steps_option("--page-steps", None, "On pages.  [default: 0.4 of --structure-steps]")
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
@_split_option
@_hold_out_option
@_recipe_option
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, metavar="N", help="[default: 0]")
@_device_option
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
        click.echo(_score_lines(_PARSER_SCORES, trained.before, trained.after))
    else:
        click.echo("The validation split has no unseen data or form table, so there is no score.")
    click.echo(f"Use the weights with: --parser hwpgt --weights {output}")


@train_command.command("glyphs")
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
