"""What `parse` and `extract` share, since they read files of images in the same way."""

from collections.abc import Iterable

import click

page_option = click.option(
    "--page", is_flag=True, help="Each image is a page, even if it does not look like one."
)
as_is_option = click.option(
    "--as-is",
    is_flag=True,
    help="Turn nothing, take no image for a page unasked, and keep what looks like junk.",
)


def print_warnings(path: str, warnings: Iterable[str]) -> None:
    for warning in warnings:
        click.echo(f"{path}: {warning}", err=True)
