"""Running an ONNX graph."""

from functools import cached_property
from typing import Any

from skinoct import cores
from skinoct.errors import InputError, is_out_of_memory
from skinoct.layers import Floats


class Graph:
    """A network from one image of (channels, depth, width) to its outputs.

    With `alone` a call uses every core. Otherwise it uses one, for callers that run a frame on each core.
    """

    def __init__(self, content: bytes) -> None:
        self._content = content

    def __call__(self, image: Floats, alone: bool = True) -> list[Floats]:
        session = self._on_all_cores if alone else self._on_one_core
        return [output[0] for output in session.run(None, {"image": image[None]})]

    @cached_property
    def _on_all_cores(self) -> Any:
        return self._session(cores.threads())

    @cached_property
    def _on_one_core(self) -> Any:
        return self._session(threads=1)

    def _session(self, threads: int) -> Any:
        import onnxruntime  # A study with nothing new to measure never needs it.

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Otherwise one graph's idle threads keep spinning on the cores that the next one needs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            return onnxruntime.InferenceSession(self._content, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no narrower base class
            if is_out_of_memory(error):
                raise
            raise InputError("the model holds a damaged ONNX file; copy or train it again") from error
