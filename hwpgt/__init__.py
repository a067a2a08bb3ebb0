"""Labelled table images from HWP documents, and scores for table parsers.

Each name loads its module at first use, so importing this loads neither torch nor Prefect.
"""

import warnings
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hwpgt.dataset.runs.info import Selection as Selection
    from hwpgt.dataset.store import Dataset as Dataset
    from hwpgt.errors import HwpgtError as HwpgtError
    from hwpgt.extraction.bros import load_extractor as load_extractor
    from hwpgt.flows.pipeline import run as run
    from hwpgt.parsers.base import ParserOptions as ParserOptions
    from hwpgt.stages.align import align as align
    from hwpgt.stages.build import build as build
    from hwpgt.stages.build import repair as repair
    from hwpgt.stages.compare import compare as compare
    from hwpgt.stages.doctor import doctor as doctor
    from hwpgt.stages.export import export as export
    from hwpgt.stages.extract import extract as extract
    from hwpgt.stages.extract.images import extract_images as extract_images
    from hwpgt.stages.gate import gate as gate
    from hwpgt.stages.import_labels import import_labels as import_labels
    from hwpgt.stages.leaderboard import leaderboard as leaderboard
    from hwpgt.stages.parse import parse as parse
    from hwpgt.stages.predict import predict as predict
    from hwpgt.stages.report import write_report as write_report
    from hwpgt.stages.review import erase_pruned as erase_pruned
    from hwpgt.stages.review import review as review
    from hwpgt.stages.review import undo_review as undo_review
    from hwpgt.stages.score import score as score
    from hwpgt.stages.status import status as status
    from hwpgt.stages.tables import read_tables as read_tables
    from hwpgt.stages.train import train_parser as train_parser
    from hwpgt.stages.train_bros import train_bros as train_bros
    from hwpgt.stages.workbook import write_workbook as write_workbook
    from hwpgt.table import Box as Box
    from hwpgt.table import Cell as Cell
    from hwpgt.table import Table as Table

_MODULES = {
    "Box": "table",
    "Cell": "table",
    "Dataset": "dataset.store",
    "HwpgtError": "errors",
    "ParserOptions": "parsers.base",
    "Selection": "dataset.runs.info",
    "Table": "table",
    "align": "stages.align",
    "build": "stages.build",
    "compare": "stages.compare",
    "doctor": "stages.doctor",
    "export": "stages.export",
    "extract": "stages.extract",
    "extract_images": "stages.extract.images",
    "gate": "stages.gate",
    "repair": "stages.build",
    "import_labels": "stages.import_labels",
    "leaderboard": "stages.leaderboard",
    "load_extractor": "extraction.bros",
    "parse": "stages.parse",
    "predict": "stages.predict",
    "read_tables": "stages.tables",
    "review": "stages.review",
    "erase_pruned": "stages.review",
    "run": "flows.pipeline",
    "score": "stages.score",
    "status": "stages.status",
    "train_bros": "stages.train_bros",
    "train_parser": "stages.train",
    "undo_review": "stages.review",
    "write_report": "stages.report",
    "write_workbook": "stages.workbook",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'hwpgt' has no attribute {name!r}")
    return getattr(import_module(f"hwpgt.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_MODULES)


# With AVX-512, OpenBLAS flags a right product by five numbers for what was left on the stack.
warnings.filterwarnings("ignore", "invalid value encountered in matmul", RuntimeWarning, r"hwpgt\.")
