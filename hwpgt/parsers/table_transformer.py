"""The adapter for Table Transformer: it loads a checkpoint and finds objects in an image.

The published checkpoints have a timm backbone. Their weights are renamed to fit transformers' own
ResNet, so neither timm nor torchvision is needed. It needs the extra `hwpgt[transformers]`.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load_file

from hwpgt.errors import HwpgtError
from hwpgt.execution.card_process import Work
from hwpgt.execution.cards import Networks, place
from hwpgt.execution.devices import choose_device
from hwpgt.extras import require
from hwpgt.table import Box

_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)
_BACKBONE_STRIDE_PX = 32
_BACKBONE = "model.backbone.conv_encoder.model."
# timm's names for the parts of a ResNet block, and transformers' names for the same.
_BLOCK_PARTS = {
    "conv1": "layer.0.convolution",
    "bn1": "layer.0.normalization",
    "conv2": "layer.1.convolution",
    "bn2": "layer.1.normalization",
    "downsample.0": "shortcut.convolution",
    "downsample.1": "shortcut.normalization",
}
_STEM_PARTS = {"conv1": "convolution", "bn1": "normalization"}


@dataclass(frozen=True, slots=True)
class Detection:
    """An object that the model found, such as a table, a row or a spanning cell."""

    label: str
    score: float
    box_px: Box


class TableTransformer:
    def __init__(self, source: str, device: str) -> None:
        """`source` is a hub name, or a folder with config.json and model.safetensors."""
        _, (self.weights_path, self.labels), self._steps = place(_load, source, device)

    def find(self, image: Image.Image, longest_side_px: int) -> list[Detection]:
        """Give each query's likeliest label, however unsure, unless that is "no object"."""
        found: list[Detection] = self._steps["find"]([(image, longest_side_px)])[0]
        return found


def _load(source: str, device: str) -> Networks[tuple[Path, dict[int, str]]]:
    model = _Model(source, device)
    steps: dict[str, Work] = {"find": lambda images: list(starmap(model.find, images))}
    version = str(model.weights_path.stat().st_mtime_ns)
    return Networks(version, (model.weights_path, model.labels), steps)


class _Model:
    def __init__(self, source: str, device: str) -> None:
        # Importing transformers imports the hub's client too.
        require("transformers", "Table Transformer")
        self._device = choose_device(device)
        self.weights_path = _fetch(source, "model.safetensors")
        try:
            settings = json.loads(_fetch(source, "config.json").read_bytes())
            self.labels = {int(index): name for index, name in settings["id2label"].items()}
            self._model = _build(settings, load_file(self.weights_path)).to(self._device)
        except (ValueError, KeyError, RuntimeError, SafetensorError) as error:
            cause = " ".join(str(error).split())[:300]
            raise HwpgtError(f"{source} is not a Table Transformer model: {cause}") from error

    def find(self, image: Image.Image, longest_side_px: int) -> list[Detection]:
        scale = longest_side_px / max(image.size)
        width, height = (max(round(side * scale), _BACKBONE_STRIDE_PX) for side in image.size)
        pixels = np.asarray(image.resize((width, height), Image.Resampling.BILINEAR), np.float32)
        batch = torch.from_numpy((pixels / 255 - _IMAGENET_MEAN) / _IMAGENET_DEVIATION)
        with torch.inference_mode():
            output = self._model(pixel_values=batch[None].permute(0, 3, 1, 2).to(self._device))
        scores, labels = output.logits[0].softmax(-1).max(-1)
        centres, sizes = output.pred_boxes[0].split(2, dim=-1)
        corners = torch.cat([centres - sizes / 2, centres + sizes / 2], dim=-1).cpu()
        boxes_px = (corners * torch.tensor(image.size * 2)).tolist()
        return [
            Detection(self.labels[label], score, Box(*box))
            for label, score, box in zip(labels.tolist(), scores.tolist(), boxes_px, strict=True)
            if label in self.labels
        ]


def _fetch(source: str, name: str) -> Path:
    if (folder := Path(source)).is_dir():
        if not (folder / name).is_file():
            raise HwpgtError(f"{source} has no {name}.")
        return folder / name
    from huggingface_hub import hf_hub_download

    try:
        try:
            # The copy on disk comes first: it works offline, and scores do not move with the hub.
            return Path(hf_hub_download(source, name, local_files_only=True))
        except FileNotFoundError:
            return Path(hf_hub_download(source, name))
    except Exception as error:  # The hub client passes on whatever its HTTP library raises.
        cause = str(error).strip().partition("\n")[0]
        raise HwpgtError(
            f"{source} is not a folder, and could not be downloaded from Hugging Face: {cause}"
        ) from error


def _build(settings: Mapping[str, Any], weights: Mapping[str, torch.Tensor]) -> torch.nn.Module:
    from transformers import (
        ResNetConfig,
        TableTransformerConfig,
        TableTransformerForObjectDetection,
    )

    resnet18 = {
        "layer_type": "basic",
        "depths": [2, 2, 2, 2],
        "hidden_sizes": [64, 128, 256, 512],
        "out_features": ["stage4"],
    }
    own = {key: value for key, value in settings.items() if "backbone" not in key}
    config = TableTransformerConfig.from_dict(
        own | {"backbone_config": ResNetConfig.from_dict(resnet18), "dilation": False}
    )
    # On the meta device nothing is initialised, and a strict load fails on any weight left so.
    with torch.device("meta"):
        model: torch.nn.Module = TableTransformerForObjectDetection(config)
    renamed = {
        _transformers_name(name): tensor.float()
        for name, tensor in weights.items()
        if not name.endswith("num_batches_tracked")
    }
    model.load_state_dict(renamed, strict=True, assign=True)
    return model.eval()


def _transformers_name(name: str) -> str:
    part, _, tensor = name.removeprefix(_BACKBONE).rpartition(".")
    if part in _STEM_PARTS:
        return f"{_BACKBONE}embedder.embedder.{_STEM_PARTS[part]}.{tensor}"
    if block := re.fullmatch(r"layer(\d)\.(\d)\.(.+)", part):
        place = f"encoder.stages.{int(block[1]) - 1}.layers.{block[2]}"
        return f"{_BACKBONE}{place}.{_BLOCK_PARTS[block[3]]}.{tensor}"
    return name
