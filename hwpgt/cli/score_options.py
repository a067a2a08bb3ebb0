"""Options that the commands about runs share."""

import click

run_option = click.option("--run", required=True, metavar="NAME", help="The run's name.")
teds_option = click.option(
    "--teds",
    type=click.Choice(["default", "pubtabnet"]),
    default="default",
    help="pubtabnet keeps wrappers and inline tags, to reproduce published figures.",
)
