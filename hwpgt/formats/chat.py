"""Conversations for fine-tuning a vision-language model: an image and a prompt, then its tables.

The lines have `messages` and `images`, as LLaMA-Factory and ms-swift read them.
"""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hwpgt.errors import HwpgtError, check_choice
from hwpgt.formats import CHAT_ANSWERS, CHAT_TRACKS
from hwpgt.formats.html import to_html
from hwpgt.formats.markdown import to_markdown
from hwpgt.formats.otsl import to_otsl
from hwpgt.formats.prompts import NO_TABLE, prompt_for
from hwpgt.formats.samples import Crop, Entry, Exporter, Sample, Samples, to_json, write_lines
from hwpgt.table import Box

IMAGE_TOKEN = "<image>"
MAX_OVERLAP_PX = 8
"""Tables that touch share a rule, and on a skewed scan their boxes overlap a little."""
_LLAMA_FACTORY_ENTRY = {
    "formatting": "sharegpt",
    "columns": {"messages": "messages", "images": "images"},
    "tags": {
        "role_tag": "role",
        "content_tag": "content",
        "user_tag": "user",
        "assistant_tag": "assistant",
    },
}


@dataclass(frozen=True)
class Writer(Exporter):
    """Writes `SPLIT.jsonl`, `images/`, and `dataset_info.json` for LLaMA-Factory."""

    track: str = "crops"
    answer: str = "html"
    prompt: str | None = None

    def __post_init__(self) -> None:
        check_choice("track", self.track, CHAT_TRACKS)
        check_choice("answer", self.answer, CHAT_ANSWERS)
        if self.prompt and self.prompt.count(IMAGE_TOKEN) > 1:
            raise HwpgtError(f"A conversation has one image, so give {IMAGE_TOKEN} at most once.")

    # A batch of pages is held whole, until its tables have been read.
    batch_rows = 64

    @property
    def folders(self) -> Sequence[str]:
        return ("pages" if self.track == "pages" else "tables",)

    def write(self, samples: Samples) -> None:
        for crop in samples.crops():
            self._converse(samples, crop, [crop])
        pages = list(samples.pages())
        crops = samples.crops_on(pages)
        for page in pages:
            # An answer says that these are all the tables, so any other would be taught as none.
            if page.unlabelled_px or not page.tables_px.keys() <= crops.keys():
                samples.leave_out(page, "ignore_region")
            else:
                self._converse(samples, page, [crops[id] for id in reading_order(page.tables_px)])

    def _converse(self, samples: Samples, sample: Sample, shown: Sequence[Crop]) -> None:
        if any(crop.is_flagged for crop in shown):
            samples.leave_out(sample, "flagged_cells")
            return
        prompt = self.prompt or IMAGE_TOKEN + prompt_for(self.answer, self.track == "pages")
        messages = [
            {"role": "user", "content": prompt},
            {"role": "assistant", "content": "\n\n".join(map(self._text, shown)) or NO_TABLE},
        ]
        images = [samples.write_picture("images", sample)]
        line = {"id": sample.id, "messages": messages, "images": images}
        samples.enter(f"{sample.split}.jsonl", to_json(line))
        samples.take(sample)

    def _text(self, crop: Crop) -> str:
        table = crop.table
        if self.answer == "otsl":
            return f"<otsl>{to_otsl(table)}</otsl>"
        # Pipes cannot merge cells. Markdown may hold HTML, which is what other tools write then.
        if self.answer == "markdown" and len(table.cells) == table.n_rows * table.n_cols:
            return to_markdown(table)
        return to_html(table, crop.heading_rows)

    def finish(self, entries: Iterator[Entry], folder: Path, manifest: Mapping[str, Any]) -> None:
        write_lines(entries, folder)
        info = {
            f"hwpgt_{path.stem}": {"file_name": path.name} | _LLAMA_FACTORY_ENTRY
            for path in sorted(folder.glob("*.jsonl"))
        }
        (folder / "dataset_info.json").write_text(json.dumps(info, indent=2), encoding="utf-8")


def reading_order(boxes: Mapping[str, Box]) -> list[str]:
    """Order the keys from top to bottom, and those that lie side by side from left to right.

    A document's own order would not do: the image does not show where a floating table is anchored.
    """
    for start, end in ((1, 3), (0, 2)):
        bands: list[dict[str, Box]] = []
        reach_px = -math.inf
        for id, box in sorted(boxes.items(), key=lambda item: item[1][start]):
            if box[start] + MAX_OVERLAP_PX >= reach_px:
                bands.append({})
            bands[-1][id], reach_px = box, max(reach_px, box[end])
        if len(bands) > 1:
            return [id for band in bands for id in reading_order(band)]
    return sorted(boxes, key=lambda id: (boxes[id].y0, boxes[id].x0))
