"""A pydicom plugin that decodes with imagecodecs what pydicom would need a GPL library for."""

import numpy as np
from pydicom import uid
from pydicom.pixels.decoders.base import DecodeRunner, get_decoder

from skinoct.errors import InputError

PLUGIN = "skinoct"
CODECS = {
    uid.JPEGExtended12Bit: "jpeg8_decode",
    **dict.fromkeys((uid.JPEGLossless, uid.JPEGLosslessSV1), "jpegsof3_decode"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode"),
    **dict.fromkeys(
        (uid.JPEG2000Lossless, uid.JPEG2000, uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K), "jpeg2k_decode"
    ),
}


def register() -> None:
    for syntax in CODECS:
        get_decoder(syntax).add_plugin(PLUGIN, (__name__, "decode"))


def check_supported(syntax: uid.UID) -> None:
    try:
        get_decoder(syntax)
    except NotImplementedError:
        raise InputError(f"its encoding, {syntax.name}, is not supported; export it uncompressed") from None


def plugin_for(syntax: str) -> str:
    """Empty leaves the choice to pydicom. Its Pillow plugin would fail on JPEG 2000 whose sign it has to mend."""
    return PLUGIN if syntax in CODECS else ""


def is_available(syntax: str) -> bool:
    return syntax in CODECS


def decode(source: bytes, runner: DecodeRunner) -> bytearray:
    """pydicom extends the sign in place, so the result must be writable."""
    import imagecodecs

    frame = getattr(imagecodecs, CODECS[runner.transfer_syntax])(source)
    runner.set_option("planar_configuration", 0)
    runner.set_option("bits_allocated", 8 * frame.itemsize)
    return bytearray(np.ascontiguousarray(frame))
