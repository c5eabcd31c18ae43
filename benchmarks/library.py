"""The library's calls, each beside its fastest peer or the paper's recipe."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import h5py
import nibabel
import nrrd
import numpy as np
import pydicom
import scipy.io
import skimage.data
import tifffile
from PIL import Image
from skimage.feature import graycomatrix, graycoprops
from skimage.restoration import denoise_nl_means
from timing import Job, allocated_mb, b_scan, duration, recipe, side_by_side, table, volume, write_dicom

import skinoct
from skinoct.simulation import Scanner

HEADER = "Time | Baseline | Times as fast | Allocated"


def row(name: str, job: Job, ours: float, theirs: float | None, each: int = 1) -> list[str]:
    against = [duration(theirs), f"{theirs * each / ours:.3g}"] if theirs else ["", ""]
    return [name, duration(ours / each), *against, f"{allocated_mb(job):.0f} MB"]


def segmentation(work: Path) -> None:
    small = skinoct.simulate(4, scanner=Scanner((1, 256, 500), (3.1, 6.0, 50), surface_um=200, intensity="db")).scan
    tall = skinoct.simulate(3, scanner=Scanner((1, 1024, 2544), (5.75, 1.6, 50), surface_um=2500)).scan
    tall = skinoct.Scan((tall.pixels >> 8).astype(np.uint8), tall.spacing_um)
    few = skinoct.Scan.of(volume().pixels[:12], volume().calibration)
    against = {
        "`segment`, 460 x 1500": (partial(skinoct.segment, b_scan()), 1),
        "`segment`, a frame of 12 x 460 x 1355": (partial(skinoct.segment, few), 12),
        "`segment`, a frame of 120 x 460 x 1355": (partial(skinoct.segment, volume()), 120),
        **{
            f"`segment` with `{model}`, 460 x 1500": (partial(skinoct.segment, b_scan(), model), 1)
            for model in ("lesional", "cnn-gs-skin", "hmm", "attenuation-path")
        },
    }
    alone = {
        "`segment`, 256 x 500 float32": (partial(skinoct.segment, small), 1),
        "`segment`, 1024 x 2544 uint8": (partial(skinoct.segment, tall), 1),
        "`measure`, 460 x 1500": (partial(skinoct.measure, b_scan(), skinoct.segment(b_scan())), 1),
        "`measure`, a frame of 12": (partial(skinoct.measure, few, skinoct.segment(few)), 12),
        "`measure`, a frame of 120": (partial(skinoct.measure, volume(), skinoct.segment(volume())), 120),
        "`attenuation_map`, 460 x 1500": (partial(skinoct.attenuation_map, b_scan()), 1),
        "`attenuation_map`, a frame of 12": (partial(skinoct.attenuation_map, few), 12),
    }
    jobs = against | alone
    baseline, *times = side_by_side(recipe(), *(job for job, _ in jobs.values()))
    rows = (
        row(name, job, taken, baseline if name in against else None, frames)
        for (name, (job, frames)), taken in zip(jobs.items(), times, strict=True)
    )
    table(f"Against the paper's recipe | {HEADER}", rows)


def texture(work: Path) -> None:
    def features() -> Iterator[list[str]]:
        rng, grey = np.random.default_rng(0), b_scan().pixels
        levels = (grey[0] >> 11).astype(np.uint8)
        in_db = skinoct.simulate(1, scanner=Scanner((1, 460, 1500), intensity="db")).scan
        eight = skinoct.Scan((grey >> 8).astype(np.uint8))
        for scan, count, size in ((b_scan(), 100, 200), (b_scan(), 1000, 200), (in_db, 100, 200), (eight, 100, 37)):
            rois = [(0, rng.integers(60, 250), rng.integers(1200), size, size) for _ in range(count)]

            def theirs(rois: list = rois) -> None:
                for _, top, left, height, width in rois:
                    part = levels[top : top + height, left : left + width]
                    matrix = graycomatrix(part, [1], np.arange(4) * np.pi / 4, 32, symmetric=True, normed=True)
                    for name in ("contrast", "correlation", "ASM", "homogeneity", "entropy"):
                        graycoprops(matrix, name)

            job = partial(skinoct.extract_features, scan, rois)
            ours, baseline = side_by_side(job, theirs)
            yield row(f"An ROI of {count}, {size} x {size} {scan.pixels.dtype}", job, ours, baseline / count, count)

    def filters() -> Iterator[list[str]]:
        noisy = (skimage.data.camera() + np.random.default_rng(0).normal(0, 25, (512, 512))).astype(np.float32)
        for picture in (noisy[:160, :160], noisy, np.tile(noisy, (2, 5))):
            jobs = {method: partial(skinoct.despeckle, skinoct.Scan(picture), method, 25) for method in ("bm3d", "nlm")}
            rounds = 3 if picture.size < 1e6 else 1
            baseline, *times = side_by_side(partial(denoise_nl_means, picture / 255), *jobs.values(), rounds=rounds)
            for (method, job), ours in zip(jobs.items(), times, strict=True):
                yield row("`{}`, {} x {}".format(method, *picture.shape), job, ours, baseline)

    table(f"63 features against scikit-image's 20 | {HEADER}", features())
    table(f"`despeckle` against scikit-image's non-local means | {HEADER}", filters())


def outlines(work: Path) -> None:
    scan = volume()
    layers, turn = skinoct.segment(scan), np.linspace(0, 2 * np.pi, 96, endpoint=False)
    shapes = {
        "A circle": skinoct.Outline("circle", np.c_[680 + 230 * np.cos(turn), 60 + 20 * np.sin(turn)]),
        "The whole scan": skinoct.Outline("all", columns=(0, 1355)),
    }
    jobs = [partial(skinoct.summarise, scan, layers, within=outline) for outline in shapes.values()]
    table("An outline in 120 frames | Its figures", zip(shapes, map(duration, side_by_side(*jobs)), strict=True))


def reading(work: Path) -> None:
    def hdf5(path: Path, pixels: np.ndarray) -> None:
        with h5py.File(path, "w") as file:
            file["scan"] = pixels.transpose(0, 2, 1)

    def from_hdf5(path: Path) -> np.ndarray:
        with h5py.File(path) as file:
            return file["scan"][()]

    formats = {
        "dcm": (write_dicom, lambda path: pydicom.dcmread(path).pixel_array),
        "tif": (lambda path, pixels: tifffile.imwrite(path, pixels, imagej=True), tifffile.imread),
        "png": (lambda path, pixels: Image.fromarray(pixels[0]).save(path), lambda path: np.array(Image.open(path))),
        "npy": (np.save, np.load),
        "nii": (
            lambda path, pixels: nibabel.save(nibabel.Nifti1Image(pixels.T, np.eye(4)), path),
            lambda path: np.asarray(nibabel.load(path, mmap=False).dataobj),
        ),
        "nrrd": (
            lambda path, pixels: nrrd.write(str(path), pixels.T, {"encoding": "raw"}),
            lambda path: nrrd.read(str(path)),
        ),
        "5.mat": (lambda path, pixels: scipy.io.savemat(path, {"scan": pixels.transpose(1, 2, 0)}), scipy.io.loadmat),
        "73.mat": (hdf5, from_hdf5),
    }

    def rows() -> Iterator[list[str]]:
        for name, (write, theirs) in formats.items():
            cells = []
            for frames in (1, 12, 120)[: 1 if name == "png" else 3]:
                write(path := work / f"scan.{name}", volume().pixels[:frames])
                ours, baseline = side_by_side(partial(skinoct.read, path), partial(theirs, path), budget_s=0.15)
                cells.append(f"{duration(ours)}, {ours / baseline:.2f}")
            yield [name, *cells, *[""] * (3 - len(cells))]
            path.unlink()

    table("`read`: time, and that over its library's | 1 frame | 12 frames | 120 frames", rows())
