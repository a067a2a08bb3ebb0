"""`hwpgt serve`."""

import os
from importlib.resources import files
from pathlib import Path

import click

from hwpgt.cli.shared import json_option, print_json


@click.command("serve")
@click.argument("file", default="hwpgt.toml", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--check", is_flag=True, help="Check the file, say what it would do, and stop.")
@click.option("--example", is_flag=True, help="Print a commented file to start from.")
@json_option
def command(file: Path, check: bool, example: bool, as_json: bool) -> None:
    """Serve nightly builds, regression scoring and manual runs, until stopped.

    FILE is hwpgt.toml by default. This starts a Prefect server on loopback, or uses
    PREFECT_API_URL.
    """
    if example:
        click.echo(files("hwpgt.flows").joinpath("example.toml").read_text("utf-8"), nl=False)
        return

    from hwpgt.flows.config import next_time
    from hwpgt.flows.config_file import check_surroundings, read_config
    from hwpgt.flows.service import deployments, serve

    config = read_config(file)
    os.chdir(file.parent)
    check_surroundings(config, file)

    def announce(api_url: str | None) -> None:
        crons = {f"{config.name}/{each.name}": each.cron for each in deployments(config)}
        if as_json:
            print_json({"api_url": api_url, "deployments": crons, "config": config.model_dump()})
            return
        for name, cron in crons.items():
            when = f"{next_time(cron, config.timezone):%F %R} {config.timezone}" if cron else ""
            click.echo(f"{name}: {cron}, next at {when}" if cron else f"{name}: by hand")
        click.echo(f"Dataset: {Path(config.dataset).absolute()}")
        if api_url:
            click.echo(f"Serving. Prefect's API is at {api_url}, and its pages beside it.")

    if check:
        announce(None)
    else:
        serve(config, announce)
