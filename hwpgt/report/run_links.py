"""The report's extractions: the worst tables of each source of words, to draw their links."""

import heapq
import io
from typing import Any

from PIL import Image

from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.runs.info import WordSource
from hwpgt.dataset.runs.inputs import TruthSource
from hwpgt.dataset.shards import Row, read_shard
from hwpgt.entities import LINK_KINDS, NEIGHBOUR_KINDS, Extraction
from hwpgt.metrics.entities import EntityScores, right_entities, right_links
from hwpgt.report.page import image_uri

Json = dict[str, Any]

IMAGE_SIDE_PX = 1200
MOST_TEXT_CHARACTERS = 80
DETAILS_PER_DRAWING = 6
"""A table's links weigh about as much as this many tables of cells, so fewer are shown."""


def list_links(source: TruthSource, run: Run, most_details: int) -> Json:
    """What run_links.js shows."""
    most = -(-most_details // DETAILS_PER_DRAWING)
    tables = {words: _worst(run, words, most) for words in run.summary().extractions}
    wanted = {table["id"] for listed in tables.values() for table in listed}
    images = {}
    for row in source.rows("tables", ("table_id", "image")) if wanted else ():
        if row["table_id"] in wanted:
            with Image.open(io.BytesIO(row["image"]["bytes"])) as image:
                images[row["table_id"]] = (image_uri(image, IMAGE_SIDE_PX), *image.size)
    return {"kinds": LINK_KINDS, "tables": tables, "images": images}


def _worst(run: Run, words: WordSource, most: int) -> list[Json]:
    rows = read_shard(run.extractions(words).pairs_file)
    return [_drawing(row) for row in heapq.nlargest(most, rows, _badness)]


def _badness(row: Row) -> tuple[int, int]:
    links = row["true_links"] + row["predicted_links"] - 2 * row["matched_links"]
    entities = row["true_entities"] + row["predicted_entities"] - 2 * row["matched_entities"]
    return links + entities, row["true_links"]


def _drawing(row: Row) -> Json:
    truth, prediction = Extraction.from_dict(row["truth"]), Extraction.from_dict(row["prediction"])
    scores = EntityScores.from_dict(row)
    return {
        "id": row["table_id"],
        **{name: row[name] for name in ("source", "table_index", "origin", "variant")},
        **{name: row[name] for name in ("status", "error", "undecided")},
        "counts": {
            "entities": (scores.matched_entities, scores.true_entities),
            "links": (scores.matched_links, scores.true_links),
            "records": (scores.matched_records, scores.true_records),
            "neighbours": (scores.matched_neighbour_links, scores.true_neighbour_links),
        },
        "truth": _side(truth, prediction, truth.has_classes),
        "prediction": _side(prediction, truth, truth.has_classes),
    }


def _side(own: Extraction, other: Extraction, has_classes: bool) -> Json:
    """Each entity and link ends with whether the other side lacks it, as the scores count that."""
    entities, links = right_entities(other, own), right_links(other, own)
    return {
        "entities": [
            (
                entity.label,
                entity.text[:MOST_TEXT_CHARACTERS],
                [round(side) for side in entity.box],
                int(has_classes and index not in entities),
            )
            for index, entity in enumerate(own.entities)
        ],
        "links": [
            (
                link.source,
                link.target,
                LINK_KINDS.index(link.kind),
                int(link not in links and (has_classes or link.kind in NEIGHBOUR_KINDS)),
            )
            for link in own.links
        ],
    }
