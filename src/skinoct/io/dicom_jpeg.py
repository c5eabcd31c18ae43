"""A pydicom plugin that decodes lossless JPEG and JPEG-LS with imagecodecs, since pydicom's usual one is GPL."""

import numpy as np
from pydicom import uid
from pydicom.pixels.decoders.base import DecodeRunner, get_decoder

CODECS = {
    uid.JPEGLossless: "jpegsof3_decode",
    uid.JPEGLosslessSV1: "jpegsof3_decode",
    uid.JPEGLSLossless: "jpegls_decode",
    uid.JPEGLSNearLossless: "jpegls_decode",
}


def register() -> None:
    for syntax in CODECS:
        get_decoder(syntax).add_plugin("skinoct", (__name__, "decode"))


def is_available(syntax: str) -> bool:
    return syntax in CODECS


def decode(source: bytes, runner: DecodeRunner) -> bytes:
    import imagecodecs

    frame = getattr(imagecodecs, CODECS[runner.transfer_syntax])(source)
    runner.set_option("planar_configuration", 0)
    runner.set_option("bits_allocated", 8 * frame.itemsize)
    return np.ascontiguousarray(frame).tobytes()
