"""PNG, JPEG and BMP. Their dots per inch describe a printer, so they give no calibration."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from skinoct.errors import InputError
from skinoct.io.contents import MAX_FRAME_PIXELS, Colours, Contents, check_size
from skinoct.io.options import ReadOptions


def read(path: Path, options: ReadOptions, colours: Colours) -> Contents:
    with _open(path) as image:
        check_size(1, image.height, image.width, 8)
        if image.format == "PNG" and image.mode in ("RGB", "RGBA"):
            # Pillow keeps only the high byte of 16-bit colour.
            import imagecodecs

            pixels = np.asarray(imagecodecs.png_decode(path.read_bytes()))
        else:
            upright = ImageOps.exif_transpose(image)
            pixels = np.array(upright.convert("RGBA") if image.mode in ("P", "CMYK") else upright)
        colour = pixels.ndim == 3
        return Contents(colours(pixels) if colour else pixels, str(image.format), from_colour=colour)


def _open(path: Path) -> Image.Image:
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            return Image.open(path, formats=("PNG", "JPEG", "BMP"))
    except Image.DecompressionBombError:
        raise InputError(f"its header claims more than the size limit of {MAX_FRAME_PIXELS:,} pixels a frame") from None
    except UnidentifiedImageError:
        raise InputError("it is not a PNG, JPEG or BMP image, whatever its name says; export it again") from None
