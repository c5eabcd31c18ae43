"""A trained model on disk: a folder of ONNX graphs and one JSON file. Loading one never unpickles or runs code."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import onnxruntime

from skinoct.errors import InputError
from skinoct.layers import Floats

FORMAT_VERSION = 1
METHOD = "two-stage"
BUNDLED = Path(__file__).with_name("bundled")
CARD, SURFACE_GRAPH, BAND_GRAPH = FILES = ("model.json", "surface.onnx", "band.onnx")


@dataclass(frozen=True)
class Landmarks:
    """A named convention: how far below each physical boundary its reported line lies, in µm of optical path."""

    name: str
    surface_um: float
    stratum_corneum_um: float
    dej_um: float


class Network:
    """One graph, from an image of (channels, depth, width) to the probabilities of each boundary.

    With `alone` a call uses every core. Otherwise it uses one, for callers that run a frame on each core.
    """

    def __init__(self, graph: bytes) -> None:
        self._graph = graph

    def __call__(self, image: Floats, alone: bool = True) -> tuple[Floats, Floats]:
        """Where each boundary is, as (boundaries, width, depth), and whether it can be seen, as (boundaries, width)."""
        session = self._on_all_cores if alone else self._on_one_core
        where, seen = session.run(None, {"image": image[None]})
        return where[0], seen[0]

    @cached_property
    def _on_all_cores(self) -> onnxruntime.InferenceSession:
        return self._session(threads=0)

    @cached_property
    def _on_one_core(self) -> onnxruntime.InferenceSession:
        return self._session(threads=1)

    def _session(self, threads: int) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Otherwise one stage's idle threads keep spinning on the cores that the other stage needs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.add_session_config_entry("session.set_denormal_as_zero", "1")
        try:
            return onnxruntime.InferenceSession(self._graph, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no narrower base class
            raise InputError("the model holds a damaged ONNX file; copy or train it again") from error


@dataclass(frozen=True)
class Model:
    name: str
    sha256: str
    landmarks: Landmarks
    surface: Network
    band: Network


def load_model(model: str | Path | None = None) -> Model:
    """The bundled model (None or "bundled"), or the one in a folder."""
    folder = BUNDLED if model in (None, "bundled") else Path(str(model))
    try:
        stamps = tuple((folder / name).stat().st_mtime_ns for name in FILES)
    except OSError:
        raise InputError(f"{model}: not a model; use 'bundled', or a folder that holds {', '.join(FILES)}") from None
    return _load(folder.absolute(), stamps)


@lru_cache(maxsize=4)
def _load(folder: Path, _stamps: tuple[int, ...]) -> Model:
    contents = [(folder / name).read_bytes() for name in FILES]
    try:
        card = json.loads(contents[0])
        readable = card["format_version"] <= FORMAT_VERSION and card["method"] == METHOD
        landmarks = Landmarks(**card["landmarks"]) if readable else None
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / CARD}: damaged ({error!r}); copy or train the model again") from error
    if landmarks is None:
        raise InputError(f"{folder}: this model was made by a newer skinoct; upgrade skinoct")
    digest = hashlib.sha256(b"".join(contents)).hexdigest()
    return Model(folder.name, digest, landmarks, Network(contents[1]), Network(contents[2]))
