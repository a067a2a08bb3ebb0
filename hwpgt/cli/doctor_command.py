"""`hwpgt doctor`."""

import click

from hwpgt.cli.shared import json_option, print_json
from hwpgt.errors import HwpgtError


@click.command("doctor")
@json_option
def command(as_json: bool) -> None:
    """Name whatever is missing, and how to install it. Exits 2 if anything is."""
    from hwpgt.stages.doctor import doctor

    findings = doctor()
    healthy = all(finding.ok for finding in findings)
    if as_json:
        print_json({"ok": healthy, "checks": [finding._asdict() for finding in findings]})
    for name, needed_for, ok, detail, fix in () if as_json else findings:
        click.echo(f"{'ok' if ok else 'MISSING':<8} {name}{f': {detail}' if detail else ''}")
        if not ok:
            click.echo(f"{'':<8} Needed for {needed_for}. Run: {fix}")
    if not healthy:
        click.get_current_context().exit(HwpgtError.exit_status)
