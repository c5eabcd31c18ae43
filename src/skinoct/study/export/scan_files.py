"""One scan's boundaries, masks, ROIs, maps and slabs, as files for other programs."""

import zipfile
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

import numpy as np
from roifile import ROI_TYPE, ImagejRoi

from skinoct.calibration import Calibration
from skinoct.frames import streamed
from skinoct.io.formats import tiff
from skinoct.layers import Floats, Layers, mask_between
from skinoct.measurement.attenuation import attenuation_map, is_in_per_mm
from skinoct.measurement.slabs import en_face_slabs
from skinoct.scan import Scan
from skinoct.study.results.scan_result import ScanResult
from skinoct.values import Pixels

PARTS = ("boundaries", "masks", "nifti", "rois", "maps", "slabs", "attenuation")
# How far under the deepest boundary a picture is kept, in optical path. Further down there may be a caption.
SKIN_DEPTH_UM = 1000.0


@dataclass
class ScanFiles:
    """Each of `PARTS` is a method. `path_for` gives the path to write for a name in the export."""

    result: ScanResult
    stem: str
    path_for: Callable[[str], Path]

    def write(self, parts: Collection[str]) -> None:
        for part in parts:
            getattr(self, part)()

    @cached_property
    def layers(self) -> Layers:
        return self.result.counted_layers()

    @cached_property
    def scan(self) -> Scan:
        return self.result.scan()

    @property
    def calibration(self) -> Calibration:
        return self.result.calibration

    def boundaries(self) -> None:
        layers, review = self.layers, self.result.review
        lines = {f"{name}_px": line for name, line in layers.boundaries.items()}
        lines["epidermis_um"] = layers.epidermis_px * self.calibration.tissue_step_um
        lines["dej_confidence"] = layers.confidence["dej"]
        # Every cell is a number or one of skinoct's own words. pandas would take five times as long to write them.
        with self.path_for(f"boundaries/{self.stem}.csv").open("w", encoding="ascii", newline="") as file:
            file.write(",".join(["frame", "column", *lines, "review"]) + "\n")
            for frame in range(len(layers.surface)):
                pattern = f"{frame},%d,{'%.3f,' * len(lines)}{review.state_of(frame)}\n"
                rows = zip(count(), *(line[frame].tolist() for line in lines.values()))
                file.write("".join(pattern % row for row in rows).replace("nan,", ","))

    def _mask(self, inside: int) -> Pixels:
        layers, shape = self.layers, self.result.measured.shape

        def frame(at: int) -> Pixels:
            return mask_between(layers.surface[at], layers.dej[at], shape[1]).view(np.uint8) * np.uint8(inside)

        return streamed(shape, np.uint8, frame)

    def masks(self) -> None:
        tiff.write(self.path_for(f"masks/{self.stem}.tif"), self._mask(255), self.calibration.spacing_um, compress=True)

    def nifti(self) -> None:
        from skinoct.io.formats import nifti

        nifti.write(self.path_for(f"masks/{self.stem}.nii.gz"), self._mask(1), self.calibration.spacing_um)

    def rois(self) -> None:
        """Write the boundaries and any calipers for the B-scans, and any outlines for the views from above."""
        sets = {"": self._boundary_rois(), "_calipers": self._caliper_rois(), "_outlines": self._outline_rois()}
        for suffix, found in sets.items():
            if (rois := list(found)) or not suffix:
                path = self.path_for(f"rois/{self.stem}{suffix}.zip")
                with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                    for number, roi in enumerate(rois, 1):
                        archive.writestr(f"{f'{number:04}' if suffix else roi.name}.roi", roi.tobytes())

    def _boundary_rois(self) -> Iterator[ImagejRoi]:
        """Give a line for each unbroken span. ImageJ's line coordinates are pixel centres, so half a pixel less."""
        for name, depths in self.layers.boundaries.items():
            for frame, line in enumerate(depths):
                for part, span in enumerate(np.ma.clump_unmasked(np.ma.masked_invalid(line)), 1):
                    points = np.column_stack([np.arange(span.start, span.stop), line[span] - 0.5]).astype(np.float32)
                    roi = ImagejRoi.frompoints(points, name=f"{frame + 1:04}-{name}-{part}")
                    roi.roitype, roi.position = ROI_TYPE.POLYLINE, frame + 1
                    yield roi

    def _caliper_rois(self) -> Iterator[ImagejRoi]:
        for caliper in self.result.calipers:
            (x1, y1), (x2, y2) = ends = np.subtract(caliper.ends(self.layers.surface[caliper.frame]), 0.5)
            if np.isfinite(ends).all():
                yield ImagejRoi(
                    roitype=ROI_TYPE.LINE, name=caliper.name, position=caliper.frame + 1, x1=x1, y1=y1, x2=x2, y2=y2
                )

    def _outline_rois(self) -> Iterator[ImagejRoi]:
        """A single B-scan has no view from above, so its spans run down the picture itself."""
        frames, rows, _ = self.result.measured.shape
        for outline in self.result.outlines:
            corners = outline.corners(frames) * (1, rows if frames == 1 else 1)
            roi = ImagejRoi.frompoints(corners.astype(np.float32), name=outline.name)
            roi.roitype = ROI_TYPE.POLYGON
            yield roi

    def _from_above(self, name: str, values: Floats) -> None:
        spacing_um = self.calibration.spacing_um
        plane = (spacing_um[2], spacing_um[1]) if spacing_um and len(spacing_um) > 2 else None
        tiff.write(self.path_for(name), values, plane)

    def maps(self) -> None:
        ruler = self.calibration.ruler
        self._from_above(f"maps/{self.stem}_epidermis_{ruler.suffix}.tif", self.layers.epidermis_px * ruler.row)

    def slabs(self) -> None:
        for name, values in en_face_slabs(self.scan, self.layers).items():
            self._from_above(f"slabs/{self.stem}_{name}.tif", values)

    def attenuation(self) -> None:
        """Only in the skin: text may have been burned into the picture round it."""
        scan, layers, calibration = self.scan, self.layers, self.calibration
        bottom = np.fmax(layers.stratum_corneum, layers.dej) + SKIN_DEPTH_UM / calibration.working_step_um[0]

        def frame(at: int) -> Pixels:
            (values,) = attenuation_map(scan.frame(at)).values
            return np.where(mask_between(layers.surface[at], bottom[at], len(values)), values, np.nan)

        kind = "relative" if not is_in_per_mm(calibration) else "per_mm" if calibration.focus else "apparent_per_mm"
        path = self.path_for(f"attenuation/{self.stem}_{kind}.tif")
        tiff.write(path, streamed(scan.pixels.shape, np.float32, frame), calibration.spacing_um)
