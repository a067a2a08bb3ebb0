"""`python -m hwpgt.synth FOLDER`: write the samples, or any number of random documents."""

from pathlib import Path

import click

from hwpgt.synth import write_hwp, write_hwpx
from hwpgt.synth.random_documents import random_document
from hwpgt.synth.samples import SAMPLES

WRITERS = ((".hwp", write_hwp), (".hwpx", write_hwpx))


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--random", "count", type=click.IntRange(1), help="Write this many random documents.")
@click.option("--seed", default=0, show_default=True, help="Other seeds give other documents.")
def main(folder: Path, count: int | None, seed: int) -> None:
    """Write the sample documents into FOLDER, each as .hwp and as .hwpx.

    Random documents take the two formats in turn. A larger number adds to the same series.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if count is None:
            for name, make in SAMPLES.items():
                for suffix, write in WRITERS:
                    (folder / f"{name}{suffix}").write_bytes(write(make()))
        for index in range(count or 0):
            suffix, write = WRITERS[index % len(WRITERS)]
            path = folder / f"random-{seed}-{index:05d}{suffix}"
            path.write_bytes(write(random_document(seed, index)))
    except OSError as error:
        raise click.BadParameter(str(error), param_hint="FOLDER") from error
    click.echo(f"Wrote {count or len(SAMPLES) * len(WRITERS)} files to {folder}")


if __name__ == "__main__":
    main(prog_name="python -m hwpgt.synth")
