"""`hwpgt build`."""

from typing import Any

import click

from hwpgt.cli.build_options import build_options
from hwpgt.cli.shared import json_option, print_json


@click.command("build")
@build_options
@json_option
def command(as_json: bool, cluster: str | None, **arguments: Any) -> None:
    """Make labelled table images from documents.

    A SOURCE is a file, a folder or a ZIP archive. A rerun does only what has changed.
    """
    from hwpgt.text.build_text import build_text

    if cluster is None:
        from hwpgt.stages.build import build

        summary = build(**arguments)
    else:
        from hwpgt.flows.pipeline import build_on

        summary = build_on(cluster, **arguments)
    if as_json:
        print_json(summary.to_dict())
    else:
        click.echo(build_text(summary))
