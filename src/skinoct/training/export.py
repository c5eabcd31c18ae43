"""Between torch and ONNX."""

import copy
import io
import logging
import tempfile
import warnings
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn


def to_onnx(network: nn.Module, channels: int, outputs: list[str]) -> bytes:
    """A graph for one image of any size."""
    graph = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            copy.deepcopy(network).cpu().eval(),
            (torch.zeros(1, channels, 64, 64),),
            graph,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=17,
            input_names=["image"],
            output_names=outputs,
            dynamic_axes={"image": {2: "depth", 3: "width"}},
        )
    return graph.getvalue()


def weights_of(graph: bytes) -> dict[str, Tensor]:
    stored = onnx.load_from_string(graph).graph.initializer
    return {each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in stored}


def quantised(graph: bytes) -> bytes:
    """With 8-bit weights, and activations quantised as they arrive."""
    from onnxruntime.quantization import QuantType, quantize_dynamic

    logging.disable(logging.WARNING)  # its advice on preprocessing is for graphs far larger than these
    try:
        with tempfile.TemporaryDirectory() as folder:
            quantize_dynamic(onnx.load_from_string(graph), Path(folder, "int8.onnx"), weight_type=QuantType.QUInt8)
            return Path(folder, "int8.onnx").read_bytes()
    finally:
        logging.disable(logging.NOTSET)
