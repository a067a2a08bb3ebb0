"""The `hwpgt` command: arguments and printing only.

Each command imports its stage when it runs, so that `--help` is quick.
"""

import atexit
import gc
import traceback
from importlib import import_module
from typing import Any

import click

from hwpgt.errors import HwpgtError

COMMANDS = {
    "run": "run",
    "serve": "run",
    "status": "run",
    "build": "dataset",
    "repair": "dataset",
    "align": "dataset",
    "predict": "run",
    "extract": "file",
    "score": "run",
    "gate": "run",
    "report": "report",
    "leaderboard": "report",
    "tables": "file",
    "parse": "file",
    "compare": "file",
    "export": "dataset",
    "import": "dataset",
    "review": "dataset",
    "train": "train",
    "doctor": "run",
}
"""Each command's module, in the order that `--help` lists them."""
INTERRUPTED = 130
_OBJECTS_PER_COLLECTION = 100_000


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"hwpgt.cli.{COMMANDS[cmd_name]}_commands")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def invoke(self, ctx: click.Context) -> Any:
        # Imports make up to a million objects, which Python would search often, and again at exit.
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        atexit.register(gc.freeze)
        # Status 1 means that the gate rejected, so nothing else may end with it.
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except BrokenPipeError:
            ctx.exit(HwpgtError.exit_status)
        except (HwpgtError, OSError) as error:
            click.echo(f"hwpgt: {error}", err=True)
            ctx.exit(getattr(error, "exit_status", HwpgtError.exit_status))
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        except Exception:
            traceback.print_exc()
            ctx.exit(HwpgtError.exit_status)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="hwpgt")
def main() -> None:
    """Make labelled table images from HWP documents, and score table parsers on them.

    Exit status: 0 done, 1 the gate rejected, 2 could not be done.
    """
