"""Between torch and ONNX."""

import copy
import io
import logging
import tempfile
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import cast

import onnx
import torch
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_dynamic, quantize_static
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from skinoct.layers import Floats


def fold_batch_norms[Network: nn.Module](network: Network) -> Network:
    """A copy with each batch normalisation folded into its convolution: the form that is stored and fine-tuned."""
    network = copy.deepcopy(network).eval()
    for block in list(network.modules()):
        if isinstance(block, nn.Sequential) and isinstance(block[1], nn.BatchNorm2d):
            block[0], block[1] = fuse_conv_bn_eval(cast(nn.Conv2d, block[0]), block[1]), nn.Identity()
    return network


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
    return _written_by(partial(quantize_dynamic, onnx.load_from_string(graph), weight_type=QuantType.QUInt8))


def calibrated_to_eight_bits(graph: bytes, images: Iterable[Floats], except_in: Sequence[str]) -> bytes:
    """With 8-bit weights, and activations over the range that `images` give. `except_in` is parts of layers' names."""

    class Images(CalibrationDataReader):  # type: ignore[misc]
        feeds = ({"image": image[None]} for image in images)

        def get_next(self) -> dict[str, Floats] | None:
            return next(self.feeds, None)

    model = onnx.load_from_string(graph)
    quantise = partial(
        quantize_static,
        model,
        calibration_data_reader=Images(),
        op_types_to_quantize=["Conv", "Relu", "Add", "Resize"],
        nodes_to_exclude=[node.name for node in model.graph.node if any(part in node.name for part in except_in)],
        activation_type=QuantType.QUInt8,
        per_channel=True,
        reduce_range=True,  # Full-range weights overflow on processors without VNNI.
    )
    return _written_by(quantise)


def _written_by(quantise: Callable[[Path], object]) -> bytes:
    logging.disable(logging.WARNING)  # its advice on preprocessing is for graphs far larger than these
    try:
        with tempfile.TemporaryDirectory() as folder:
            quantise(Path(folder, "int8.onnx"))
            return Path(folder, "int8.onnx").read_bytes()
    finally:
        logging.disable(logging.NOTSET)
