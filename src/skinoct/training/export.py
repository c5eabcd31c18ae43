"""Write trained networks as a model folder."""

import io
import json
import warnings
from dataclasses import asdict
from pathlib import Path

import torch
from torch import Tensor, nn

from skinoct.segmentation import model as stored
from skinoct.segmentation.grid import WORKING_STEP_UM
from skinoct.training.network import BoundaryNet


class _Probabilities(nn.Module):
    def __init__(self, network: BoundaryNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        depth_logits, seen_logits = self.network(image)
        return depth_logits.softmax(-1), seen_logits.sigmoid()


def to_onnx(network: BoundaryNet) -> bytes:
    graph = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(
            _Probabilities(network.folded()).eval(),
            (torch.zeros(1, network.inputs, 64, 64),),
            graph,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=17,
            input_names=["image"],
            output_names=["where", "seen"],
            dynamic_axes={"image": {2: "depth", 3: "width"}, "where": {2: "width", 3: "depth"}, "seen": {2: "width"}},
        )
    return graph.getvalue()


def save_model(
    folder: Path, surface: BoundaryNet, band: BoundaryNet, landmarks: stored.Landmarks, training: dict[str, object]
) -> None:
    card = {
        "format_version": stored.FORMAT_VERSION,
        "method": stored.METHOD,
        "working_step_um": WORKING_STEP_UM,
        "landmarks": asdict(landmarks),
        "training": training,
    }
    contents = ((json.dumps(card, indent=2) + "\n").encode(), to_onnx(surface), to_onnx(band))
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in zip(stored.FILES, contents, strict=True):
        (folder / name).write_bytes(content)
