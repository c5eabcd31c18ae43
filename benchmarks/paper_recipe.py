"""The baseline of every speed figure: CNN-GS-skin run the way its paper runs it.

The patch network goes over a 150-row band at step 4 in batches of 512, in onnxruntime on all cores, and scikit-image
then finds two 8-connected shortest paths. The paper's denoising is left out, which flatters it. The weights are
random, since the time does not depend on them.
"""

import io
import warnings

import numpy as np
import onnxruntime
import torch
from skimage.graph import route_through_array
from torch import nn

PATCH, BAND_ROWS, STEP, BATCH = 55, 150, 4, 512


class PaperRecipe:
    def __init__(self) -> None:
        torch.manual_seed(0)
        blocks = [(nn.Conv2d(a, b, 3), nn.ReLU(), nn.MaxPool2d(2)) for a, b in ((1, 8), (8, 16), (16, 16))]
        head = (nn.Flatten(), nn.Linear(400, 32), nn.ReLU(), nn.Linear(32, 3), nn.Softmax(1))
        network = nn.Sequential(*(layer for block in blocks for layer in block), *head).eval()
        graph = io.BytesIO()
        with warnings.catch_warnings(action="ignore"):
            example = (torch.zeros(1, 1, PATCH, PATCH),)
            torch.onnx.export(network, example, graph, dynamo=False, input_names=["x"], dynamic_axes={"x": {0: "n"}})
        self.session = onnxruntime.InferenceSession(graph.getvalue())

    def __call__(self, frame: np.ndarray, top: int = 50) -> list[list[tuple[int, int]]]:
        padded = np.pad(frame.astype(np.float32) / frame.max(), PATCH // 2)
        windows = np.lib.stride_tricks.sliding_window_view(padded, (PATCH, PATCH))[top : top + BAND_ROWS, ::STEP]
        rows, columns = np.indices(windows.shape[:2]).reshape(2, -1)
        batches = (windows[rows[at : at + BATCH], columns[at : at + BATCH], None] for at in range(0, len(rows), BATCH))
        classes = np.concatenate([self.session.run(None, {"x": batch})[0] for batch in batches])
        maps = classes.reshape(*windows.shape[:2], 3).repeat(STEP, axis=1)
        paths = []
        for boundary in (1, 2):
            cost = np.pad(1 - maps[..., boundary], ((0, 0), (1, 1))) + 1e-5
            paths.append(route_through_array(cost, (0, 0), (-1, -1), geometric=False)[0])
        return paths
