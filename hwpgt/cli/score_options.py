"""Options that the commands about runs share."""

import click

run_option = click.option("--run", required=True, metavar="NAME", help="The run's name.")
teds_option = click.option(
    "--teds",
    type=click.Choice(["default", "pubtabnet"]),
    default="default",
    help="pubtabnet keeps wrappers and inline tags, to reproduce published figures.",
)
rules_option = click.option(
    "--rule",
    "rules",
    multiple=True,
    metavar="RULE",
    help="Also reject if this gets worse, as in 'cell_match origin=printed tolerance=0.5%'. "
    "Repeatable.",
)
include_trained_option = click.option(
    "--include-trained",
    is_flag=True,
    help="Also score the documents that the weights learnt from. The gate never does.",
)
