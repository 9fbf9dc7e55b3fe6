"""Labelled anatomy to train on, and pictures of it at any angle and scale.

Label maps that have no image are painted with a random intensity for each label, as in SynthSeg
(Billot et al. 2023, doi:10.1016/j.media.2023.102789).
"""

import math
from dataclasses import dataclass
from pathlib import Path

import nibabel
import numpy as np
from scipy import ndimage

from core.compiled import kernel
from tests.training.stock import Stock, log_uniform

# Organs and deep nuclei are outlined far more often than the ribs and gyri that outnumber them.
_BODY_ORGANS = (*range(1, 8), 15, 18, 19, 21, 22, 51, 52, 61, 63, 79)
_BRAIN_NUCLEI = (4, 43, 10, 49, 11, 50, 12, 51, 16, 17, 53, 18, 54)
_FAVOURED = {"body_ct": _BODY_ORGANS, "body_maps": _BODY_ORGANS, "head_maps": _BRAIN_NUCLEI}
# FreeSurfer's labels by tissue, with its usual brightness in T1: fluid, grey, deep grey, white.
_BRAIN_TISSUES = (
    ((4, 43, 5, 44, 14, 15, 24, 72), -1.6),
    ((3, 42, 8, 47, 17, 53, 18, 54, 11, 50, 26, 58), 0.0),
    ((10, 49, 12, 51), 0.5),
    ((2, 41, 7, 46, 16, 13, 52, 28, 60, 85), 1.1),
)
_MIN_VOXELS = 120
_HOLLOW_PARTS = 3  # the labels after these are only surroundings


@dataclass(eq=False)
class Scan:
    source: str
    labels: np.ndarray
    image: np.ndarray | None
    spacing: np.ndarray
    count: int  # of label values
    tissues: np.ndarray  # the label that each voxel looks like


@dataclass(eq=False)
class Organ:
    scan: Scan
    label: int
    points: np.ndarray  # some on its surface, in millimetres
    weight: float


def read_structures(folder: Path) -> list[Organ]:
    """The structures of one source, a folder of NN_label.nii.gz and perhaps NN_image.nii.gz."""
    structures = []
    for path in sorted(folder.glob("*_label.nii.gz")):
        labels, spacing = _read(path)
        picture = path.with_name(path.name.replace("_label", "_image"))
        image = _read(picture)[0].astype(np.float32) if picture.exists() else None
        labels = labels.astype(np.uint16)
        structures += _structures(folder.name, labels, labels, image, spacing)
    if not structures:
        raise FileNotFoundError(f"{folder} holds no label maps.")
    return structures


def hollow_structures(stock: Stock, count: int) -> list[Organ]:
    """Generated organs with a wall, a cavity, and a crescent that leans on the wall."""
    rng, shape, structures = stock.rng, (72,) * 3, []
    at = np.moveaxis(np.indices(shape, np.float32), 0, -1) / 16 - 2.25

    def noise(grain: float) -> np.ndarray:
        return stock.noise(stock.smooth, shape, np.eye(3) / 16, grain)

    def radius(centre: np.ndarray, axes: np.ndarray) -> np.ndarray:
        return np.linalg.norm((at - centre) / axes, axis=-1) + rng.uniform(0.01, 0.07) * noise(2)

    for _ in range(count):
        labels = 5 + np.digitize(noise(3), (-0.8, 0, 0.8)) + 4 * (noise(2) > 0.7)
        labels[noise(rng.uniform(0.3, 0.8)) > rng.uniform(1.2, 2.5)] = 13
        axes = np.array([rng.uniform(1, 1.9), *rng.uniform(0.85, 1.05, 2)])
        outer = radius(np.zeros(3), axes)
        beside = radius(np.array([0.3, rng.uniform(0.5, 0.9), 0]), axes * rng.uniform(0.85, 1.25))
        both = np.minimum(beside, outer + 0.1)
        labels[both < rng.uniform(1, 1.2) + rng.uniform(0, 0.2) * noise(1.5)] = 4
        tissues = np.where(beside < rng.uniform(1, 1.08), 1, labels)
        inner = 1 - log_uniform(rng, 0.13, 0.5) * (1 + 0.15 * noise(1.5))
        for label, part in ((3, beside < 1), (1, outer < 1), (2, outer < inner)):
            labels[part] = tissues[part] = label
        # Folds of the wall reach into the cavity, and count as cavity.
        folds = noise(rng.uniform(0.25, 0.6)) + 3 * (outer / inner).clip(0, 1)
        tissues[(labels > 1) & (labels < 4) & (folds > rng.uniform(3.2, 5.5))] = 1
        # A cup: the image ends before the wall closes.
        end = int(36 + 16 * axes[0] * rng.uniform(0.1, 0.6)) if rng.random() < 0.7 else None
        labels, tissues = (each[:end].astype(np.uint16) for each in (labels, tissues))
        structures += _structures("hollow", labels, tissues, None, np.ones(3), _HOLLOW_PARTS)
    return structures


def tube_structures(stock: Stock, count: int) -> list[Organ]:
    """Generated vessels that wind through the whole image. Some have a branch."""
    rng, shape, structures = stock.rng, (96, 48, 48), []
    z, y, x = np.indices(shape, np.float32)

    def winding() -> np.ndarray:
        return rng.uniform(0, 8) * np.sin(z / rng.uniform(9, 30) + rng.uniform(0, 7))

    for _ in range(count):
        patches = stock.noise(stock.smooth, shape, np.eye(3), rng.uniform(8, 40))
        labels = (2 + np.digitize(patches, np.sort(rng.normal(0, 1.5, 3)))).astype(np.uint16)
        down, across, radius = y - 24 - winding(), x - 24 - winding(), rng.uniform(2.5, 6)
        labels[np.hypot(down, across) < radius] = 1
        if rng.random() < 0.3:
            apart = rng.uniform(0.3, 1) * (z - rng.uniform(20, 70)).clip(0)
            labels[np.hypot(down, across - apart) < 0.7 * radius] = 1
        structures += _structures("tubes", labels, labels, None, np.ones(3), 1)
    return structures


def picture(
    stock: Stock,
    structure: Organ,
    shape: tuple[int, ...],
    to_world: np.ndarray,
    neighbours: np.ndarray | None = None,
) -> tuple[np.ndarray, ...]:
    """For each voxel of a grid: intensity, and the shares of structure, scan and `neighbours`.

    `to_world`, of shape (3, 4), takes a voxel's index to millimetres. `neighbours` is true at the
    numbers of some labels.
    """
    rng, scan = stock.rng, structure.scan
    table = _intensities(rng, structure)
    image = np.zeros((1, 1, 1), np.float32) if scan.image is None else scan.image
    sums, affine = np.zeros((6, *shape), np.float32), to_world / scan.spacing[:, None]
    neighbours = np.zeros(scan.count, bool) if neighbours is None else neighbours
    # Some neighbours are full of detail, as the bowel is.
    clutter = rng.exponential(0.6, scan.count) * (rng.random(scan.count) < rng.uniform(-0.2, 0.7))
    clutter[structure.label] *= 0.2
    tables = np.array([table, clutter, neighbours], np.float32)
    _render(scan.labels, scan.tissues, image, tables, structure.label, affine, sums)
    values, cluttered, taken, truth, unlabelled, seen = sums

    def noise(source: np.ndarray, low: float, high: float) -> np.ndarray:
        return stock.noise(
            source, shape, np.diag(32 / np.array(shape)), log_uniform(rng, low, high)
        )

    if scan.image is None:
        level = noise(stock.rough if rng.random() < 0.4 else stock.smooth, 8, 40)
        patches = np.tanh(5 * (level - rng.uniform(0, 1.2)))
        values += unlabelled * patches * rng.normal(0, 0.5)
        texture = noise(stock.textures[rng.integers(len(stock.textures))], 3, 14)
        values += texture * (log_uniform(rng, 0.02, 0.25) + truth * rng.normal(0, 0.1))
        detail = np.tanh(2 * (noise(stock.rough, 2, 7) - rng.uniform(0, 1)))
        values += cluttered * (detail - detail.mean()) * rng.choice([-1, 1])
        if rng.random() < 0.4:  # vessels and cysts
            spots = (noise(stock.smooth, 1.2, 4) - rng.uniform(1.3, 2.2)).clip(0, 0.5)
            values += spots * rng.normal(0, 2)
    else:
        if scan.image.flat[0] < -500 and rng.random() < 0.7:
            values = values.clip(rng.uniform(-300, -80), rng.uniform(180, 500))
            if rng.random() < 0.5:  # the same texture, with the contrasts of another modality
                knots = np.array([-300, -100, 0, 50, 110, 200, 500]) + rng.normal(0, 8, 7)
                values = np.interp(values, knots, rng.normal(0, 90, 7)).astype(np.float32)
        values = (values - values.mean()) / (min(values.std(), 150) + 1e-6)
    if rng.random() < 0.5:
        values += (values + 2) * noise(stock.smooth, 30, 90) * rng.uniform(0, 0.13)
    if rng.random() < 0.25:  # slices that were taken one by one
        values += (values + 2) * rng.normal(0, rng.uniform(0, 0.07), (shape[0], 1, 1))
    if rng.random() < 0.5:
        values = ndimage.gaussian_filter(values, rng.uniform(0.3, 0.75, 3), truncate=2.5)
    grain = log_uniform(rng, 0.02, 0.25) * (1 if scan.image is None else 0.4)
    values += grain * rng.standard_normal(shape, np.float32)
    sign = -1 if scan.image is not None and rng.random() < 0.2 else 1
    return sign * values, truth, seen, taken


def some_neighbours(rng: np.random.Generator, structure: Organ) -> np.ndarray:
    """For each label of its scan, whether the user has outlined that one before."""
    chosen = rng.random(structure.scan.count) < rng.uniform(0.3, 1.3)
    chosen[[0, structure.label]] = False
    if structure.scan.source == "hollow":
        chosen[_HOLLOW_PARTS + 1 :] = False
    return chosen


def _intensities(rng: np.random.Generator, structure: Organ) -> np.ndarray:
    """What each label adds to the image, or shows where there is none."""
    scan, count = structure.scan, structure.scan.count
    if scan.image is not None:
        spread = 50 * (scan.source == "body_ct" and rng.random() < 0.4)
        return (spread * rng.standard_normal(count)).astype(np.float32)
    table = rng.standard_normal(count)
    if rng.random() < 0.5:
        # Neighbours are often of the same tissue.
        table = rng.choice(rng.standard_normal(5), count) + rng.uniform(0.05, 0.3) * table
    if scan.source == "head_maps" and rng.random() < 0.8:
        usual = rng.random() < 0.65
        for labels, brightness in _BRAIN_TISSUES:
            level = rng.normal(brightness, 0.12) if usual else rng.normal()
            table[list(labels)] = rng.normal(level, 0.05, len(labels))
    elif scan.source == "hollow":
        table[2:4] = (
            table[1] + rng.choice([1, 1, -1]) * rng.uniform(0.8, 2.5) + rng.normal(0, 0.15, 2)
        )
        alike = 5 + np.flatnonzero(rng.random(8) < 0.4)
        table[alike] = table[1] + rng.normal(0, 0.25, len(alike))
    elif abs(table[structure.label] - table[0]) < 0.4:
        table[0] += math.copysign(0.6, table[0] - table[structure.label])
    return table.astype(np.float32)


def _read(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The voxels with the axial slices first, and their spacing."""
    scan = nibabel.as_closest_canonical(nibabel.load(path))
    return np.ascontiguousarray(np.asarray(scan.dataobj).T), np.array(scan.header.get_zooms()[::-1])


def _structures(
    source: str,
    labels: np.ndarray,
    tissues: np.ndarray,
    image: np.ndarray | None,
    spacing: np.ndarray,
    last: int = 0,
) -> list[Organ]:
    scan = Scan(source, labels, image, spacing, max(int(labels.max()) + 1, 100), tissues)
    structures = []
    for label, box in enumerate(ndimage.find_objects(labels, last), 1):
        if box is None:
            continue
        mask = labels[box] == label
        size = np.count_nonzero(mask)
        if size < _MIN_VOXELS or min(mask.shape) < 4:
            continue
        # The ends of the runs along the rows bound the structure at any angle.
        ends = np.argwhere(np.diff(mask, prepend=False))
        points = (ends[:: len(ends) // 600 + 1] + [span.start for span in box]) * spacing
        weight = size**0.2 * min(size / mask.size, 0.25)
        favour = 6 if label in _FAVOURED.get(source, ()) else 1
        structures.append(Organ(scan, label, points, 1 if last else weight * favour))
    return structures


@kernel
def _render(
    labels: np.ndarray,
    tissues: np.ndarray,
    image: np.ndarray,
    tables: np.ndarray,
    label: int,
    affine: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Average four samples in each voxel, at the corners of a tetrahedron."""
    corners = np.array([[-1, -3, -1], [1, 3, -3], [3, -1, 1], [-3, 1, 3]]) / 8
    depth, rows, columns = labels.shape
    for corner in corners:
        for k in range(sums.shape[1]):
            for j in range(sums.shape[2]):
                c, b, a = k + corner[0], j + corner[1], corner[2]
                z0 = affine[0, 0] * c + affine[0, 1] * b + affine[0, 2] * a + affine[0, 3] + 0.5
                y0 = affine[1, 0] * c + affine[1, 1] * b + affine[1, 2] * a + affine[1, 3] + 0.5
                x0 = affine[2, 0] * c + affine[2, 1] * b + affine[2, 2] * a + affine[2, 3] + 0.5
                for i in range(sums.shape[3]):
                    z, y, x = z0 + affine[0, 2] * i, y0 + affine[1, 2] * i, x0 + affine[2, 2] * i
                    w = min(max(int(z), 0), depth - 1)
                    v, u = min(max(int(y), 0), rows - 1), min(max(int(x), 0), columns - 1)
                    found = labels[w, v, u]
                    value = tables[0, tissues[w, v, u]] + (image[w, v, u] if image.size > 1 else 0)
                    sums[0, k, j, i] += 0.25 * value
                    sums[1, k, j, i] += 0.25 * tables[1, found]
                    sums[2, k, j, i] += 0.25 * tables[2, found]
                    sums[3, k, j, i] += 0.25 * (found == label)
                    sums[4, k, j, i] += 0.25 * (found == 0)
                    sums[5, k, j, i] += 0.25 * (
                        0 <= z < depth and 0 <= y < rows and 0 <= x < columns
                    )
