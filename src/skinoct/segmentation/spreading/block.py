"""The skin round a correction, as one small array whose rows follow the surface."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from skinoct import cores
from skinoct.layers import Depths, Floats
from skinoct.scan import Scan
from skinoct.segmentation.grid import WORKING_STEP_UM, resized, widened, working_image, working_shape
from skinoct.segmentation.methods.two_stage import TwoStage
from skinoct.segmentation.methods.two_stage.band import FINE, flatten, guide_line

# Frames are read about this far apart. Closer ones show the same skin, and would only cost time.
SLICE_UM = 50.0
BINNED_COLUMNS = 2
ROWS = 96
# Texture is the strength of detail between these two sizes, in cells of the working grid: coarser than speckle.
TEXTURE_SIGMAS = (1.0, 3.0)


@dataclass(frozen=True)
class Block:
    """Its arrays are (slices, columns, rows). A slice is one of the scan's `frames`.

    Offsets are in µm of optical path below a reference line, which takes out any movement along the beam.
    """

    frames: NDArray[np.int_]
    step_um: tuple[float, float]  # between slices, and between columns
    offsets_um: Floats  # of each row's middle
    brightness: Floats
    texture: Floats
    junction: Floats | None  # the lesion network's probability that thin skin's DEJ is in each cell and shows

    @property
    def shape(self) -> tuple[int, int]:
        """Its slices and columns."""
        return self.brightness.shape[0], self.brightness.shape[1]

    @property
    def row_um(self) -> float:
        return float(self.offsets_um[1] - self.offsets_um[0])

    def rows_at(self, offsets_um: Floats) -> NDArray[np.int_]:
        """The row that holds each offset."""
        return np.clip(np.rint((offsets_um - self.offsets_um[0]) / self.row_um), 0, ROWS - 1).astype(int)

    def extremes(self, values: Floats, span: range) -> Floats:
        """The least and the greatest of (frames, width) `values` among the frames of `span` nearest to each slice."""
        binned = resized(values[span.start : span.stop], len(span), self.shape[1])
        starts = np.r_[0, (self.frames[:-1] + self.frames[1:]) // 2 + 1 - span.start]
        return np.array([np.minimum.reduceat(binned, starts), np.maximum.reduceat(binned, starts)])

    def in_frame(self, maps: list[Floats], frame: int, width: int) -> Floats:
        """Each of the (slices, columns) `maps` along one frame of the scan, which may lie between two slices."""
        before, fraction = divmod(np.interp(frame, self.frames, np.arange(len(self.frames))), 1)
        one, other = int(before), min(int(before) + 1, len(self.frames) - 1)
        return widened(np.array([(1 - fraction) * values[one] + fraction * values[other] for values in maps]), width)

    def blurred(self, values: Floats, sigma_um: float) -> Floats:
        """`values` of (slices, columns, ...), smoothed along the skin in both directions."""
        down, across = (sigma_um / step for step in self.step_um)
        flat = values.astype(np.float32)
        return np.asarray(cv2.GaussianBlur(flat, (0, 0), across, sigmaY=down, borderType=cv2.BORDER_REPLICATE))


def read_block(
    scan: Scan, reference_um: Depths, span: range, limits_um: tuple[float, float], model: TwoStage | None
) -> Block:
    """Read the frames of `span` one at a time, between two offsets from `reference_um`, which is (frames, width).

    A `model` is asked about the DEJ, and needs the reference to be the surface.
    """
    calibration, (_, rows, width) = scan.calibration, scan.pixels.shape
    step_um = calibration.working_step_um
    stride = max(round(SLICE_UM / calibration.frame_step_um), 1)
    frames = np.arange(span.start + (len(span) - 1) % stride // 2, span.stop, stride)
    working_rows, working_columns = working_shape((rows, width), step_um)
    row_um, columns = rows * step_um[0] / working_rows, working_columns // BINNED_COLUMNS
    top, bottom = limits_um
    edges_um = np.linspace(top, max(bottom, top + ROWS * WORKING_STEP_UM[0]), ROWS + 1)
    edges = (edges_um / row_um).astype(np.float32)

    def read(frame: int) -> Floats:
        image = working_image(scan.pixels[frame], step_um, calibration.intensity)
        guide = guide_line(resized(reference_um[frame, None] / row_um, 1, working_columns)[0])
        band = flatten(image, guide, edges)
        fine, coarse = (cv2.GaussianBlur(band, (0, 0), sigma) for sigma in TEXTURE_SIGMAS)
        detail = fine - coarse
        # Shadows and streaks run down whole columns, and say nothing about a boundary.
        parts = [band, np.abs(detail - cv2.blur(detail, (1, ROWS // 4)))]
        if model and (line := model.lesion_line(image, guide)):
            parts.append((FINE.rebinned(line.depth_probability, edges) * line.visible[:, None]).T)
        return np.array([resized(np.ascontiguousarray(part), ROWS, columns).T for part in parts])

    brightness, texture, *junction = np.stack(list(cores.in_order(read, frames.tolist())), axis=1)
    steps_um = stride * calibration.frame_step_um, width * step_um[1] / columns
    return Block(frames, steps_um, (edges_um[1:] + edges_um[:-1]) / 2, brightness, texture, next(iter(junction), None))
