"""Some 10,000 tables from distinct documents with one worker, and a tenth of the generated ones.

python -m benchmarks.big_build FOLDER [REAL_DOCUMENTS...]
"""

from pathlib import Path

import click

from benchmarks.commands import Cost, build, generate, megabytes, verified_tables


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.argument("real", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--documents", default=2000, show_default=True, help="How many to generate.")
@click.option("--seed", default=0, show_default=True)
def main(folder: Path, real: tuple[Path, ...], documents: int, seed: int) -> None:
    folder.mkdir(parents=True)
    generated, dataset = folder / "generated", folder / "dataset"
    files = generate(generated, documents, seed)
    print(
        "| Build | Tables so far | CPU s | Wall s | Largest process, MB | Parent, MB | Disk, MB |"
    )
    print("|---" * 7 + "|")
    few, small = files[: documents // 10], folder / "tenth"
    _row(f"{len(few)} generated", build(few, small), small)
    _row(f"{len(files)} generated", build([generated], dataset), dataset)
    if real:
        _row("The real documents, added", build([*real], dataset), dataset)
    _row("All again, unchanged", build([generated, *real], dataset), dataset)


def _row(name: str, cost: Cost, dataset: Path) -> None:
    figures = " | ".join(f"{figure:,.1f}" for figure in (*cost[:4], megabytes(dataset)))
    print(f"| {name} | {verified_tables(cost):,} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
