"""One scan's boundaries, masks, ROIs, maps and slabs, as files for other programs."""

import zipfile
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from roifile import ROI_TYPE, ImagejRoi

from skinoct.io import tiff
from skinoct.layers import Floats, Layers
from skinoct.measurement.attenuation import attenuation_map
from skinoct.measurement.slabs import en_face_slabs
from skinoct.scan import Calibration, Pixels, Scan
from skinoct.study import results
from skinoct.study.edits import Review, counted_layers
from skinoct.study.publishing import read_input

PathFor = Callable[[str], Path]


@dataclass
class Exported:
    folder: Path
    record: results.Record
    review: Review
    stem: str
    path_for: PathFor

    @cached_property
    def layers(self) -> Layers:
        return counted_layers(self.folder, self.record, self.review)

    @cached_property
    def scan(self) -> Scan:
        return read_input(self.folder, self.record)

    @property
    def steps(self) -> Calibration:
        """Its lengths only: a mask or a map is not on the scan's intensity scale."""
        return replace(Calibration.from_json(self.record["calibration"]), intensity=None, despeckle="none")

    def boundaries(self) -> None:
        layers = self.layers
        frame, column = np.indices(layers.surface.shape).reshape(2, -1)
        table = {"frame": frame, "column": column} | {
            f"{name}_px": each.ravel() for name, each in layers.boundaries.items()
        }
        table["epidermis_um"] = (layers.dej - layers.surface).ravel() * self.steps.tissue_step_um
        table["dej_confidence"] = layers.confidence["dej"].ravel()
        table["review"] = np.array([self.review.state_of(at) for at in range(len(layers.surface))], object)[frame]
        pd.DataFrame(table).round(3).to_csv(
            self.path_for(f"boundaries/{self.stem}.csv"), index=False, lineterminator="\n"
        )

    def mask(self) -> Pixels:
        return self.layers.epidermis_mask(self.record["shape"][1]).view(np.uint8) * np.uint8(255)

    def masks_tiff(self) -> None:
        tiff.write(self.path_for(f"masks/{self.stem}.tif"), Scan.of(self.mask(), self.steps), compress=True)

    def masks_nifti(self) -> None:
        from skinoct.io import nifti

        nifti.write(self.path_for(f"masks/{self.stem}.nii.gz"), self.mask() // 255, self.steps.spacing_um)

    def rois(self) -> None:
        """A line for each unbroken span. ImageJ's line coordinates are pixel centres, so they are half a pixel less."""
        with zipfile.ZipFile(
            self.path_for(f"rois/{self.stem}.zip"), "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as archive:
            for name, depths in self.layers.boundaries.items():
                for frame, line in enumerate(depths):
                    for part, span in enumerate(np.ma.clump_unmasked(np.ma.masked_invalid(line)), 1):
                        points = np.column_stack([np.arange(span.start, span.stop), line[span] - 0.5]).astype(
                            np.float32
                        )
                        roi = ImagejRoi.frompoints(points, name=f"{frame + 1:04}-{name}-{part}")
                        roi.roitype, roi.position = ROI_TYPE.POLYLINE, frame + 1
                        archive.writestr(f"{roi.name}.roi", roi.tobytes())

    def _from_above(self, name: str, values: Floats) -> None:
        spacing_um = self.steps.spacing_um
        plane = (spacing_um[2], spacing_um[1]) if spacing_um and len(spacing_um) > 2 else None
        tiff.write(self.path_for(name), Scan(values.astype(np.float32), plane))

    def maps(self) -> None:
        unit, step = ("um", self.steps.tissue_step_um) if self.steps.spacing_um else ("px", 1)
        self._from_above(f"maps/{self.stem}_epidermis_{unit}.tif", (self.layers.dej - self.layers.surface) * step)

    def slabs(self) -> None:
        for name, values in en_face_slabs(self.scan, self.layers).items():
            self._from_above(f"slabs/{self.stem}_{name}.tif", values)

    def attenuation(self) -> None:
        found = attenuation_map(self.scan)
        kind = (
            "relative" if found.unit == "relative" else "per_mm" if self.scan.calibration.focus else "apparent_per_mm"
        )
        tiff.write(self.path_for(f"attenuation/{self.stem}_{kind}.tif"), Scan.of(found.values, self.steps))


WRITERS = {
    "boundaries": Exported.boundaries,
    "masks": Exported.masks_tiff,
    "nifti": Exported.masks_nifti,
    "rois": Exported.rois,
    "maps": Exported.maps,
    "slabs": Exported.slabs,
    "attenuation": Exported.attenuation,
}


def write_parts(
    folder: Path, record: results.Record, review: Review, parts: Collection[str], stem: str, path_for: PathFor
) -> None:
    exported = Exported(folder, record, review, stem, path_for)
    for part in parts:
        WRITERS[part](exported)
