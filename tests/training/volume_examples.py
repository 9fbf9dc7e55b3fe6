"""Views of anatomy and of generated objects, each with a prompt and the true mask."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation
from scipy.special import expit

from core.imaging.resampling import SamplingGrid, resample
from core.networks.examples import GestureExample
from core.networks.prompt_maps import BOX_MARGIN, PromptMaps
from core.networks.volume_maps import SliceInView, slice_weight
from tests.training.anatomy import (
    Organ,
    hollow_structures,
    picture,
    read_structures,
    some_neighbours,
    tube_structures,
)
from tests.training.painting import Painter
from tests.training.stock import FAMILIES, Stock, log_uniform, rotation

CELLS = 32
WITH_NEIGHBOURS = 0.45
SOURCE_SHARES = {
    "body_ct": 0.16,
    "body_maps": 0.22,
    "head_maps": 0.15,
    "atlas_maps": 0.05,
    "neck_ct": 0.03,
    "nuclei": 0.03,
    "sarcoma": 0.05,
    "hollow": 0.12,
    "tubes": 0.04,
    "painted": 0.15,
}
FAMILY_SHARES = (0.17, 0.25, 0.33, 0.05, 0.08, 0.08, 0.04)
PROMPT_SHARES = {
    "slice": 0.19,
    "crossing": 0.14,
    "slices": 0.15,
    "box": 0.2,
    "slice box": 0.07,
    "click": 0.05,
    "mask": 0.08,
    "tile": 0.12,
}


@dataclass
class VolumeExample(GestureExample):
    thickness: np.ndarray  # of a voxel along each axis, in cells
    slices: list[SliceInView] = field(default_factory=list)

    def outline(self, axis: int, cell: float) -> None:
        """Make the slice through a cell known."""
        thickness = self.thickness[axis]
        if thickness > 1.01:
            cell = (np.floor((cell + 0.5) / thickness) + 0.5) * thickness - 0.5
        weights = slice_weight(0, cell, 1, CELLS).ravel()
        share = np.tensordot(weights / weights.sum(), self.truth, (0, axis))
        self.slices.append(SliceInView(axis, cell, thickness, (1.4 * share - 0.2).clip(0, 1)))

    def fix_slice(self, probability: np.ndarray, rng: np.random.Generator) -> None:
        """Take the network's answer as the previous mask, and outline a slice where it is wrong."""
        prompts, axis = self.prompts, int(rng.choice([0, 0, 0, 1, 2]))
        prompts.previous_mask, prompts.bound = (probability > 0.5).astype(np.float32), None
        wrong = (prompts.previous_mask != (self.truth > 0.5)) & prompts.valid
        errors = wrong.sum(axis=tuple({0, 1, 2} - {axis})) * rng.uniform(0.4, 1, CELLS)
        self.outline(axis, np.clip(errors.argmax() + rng.uniform(-0.5, 0.5), 0, CELLS - 1))


class VolumeExamples:
    def __init__(self, anatomy: Path) -> None:
        self.stock = Stock(np.random.default_rng(3), 3)
        self.structures = {
            "hollow": hollow_structures(self.stock, 120),
            "tubes": tube_structures(self.stock, 60),
        }
        for source in sorted(SOURCE_SHARES.keys() - {*self.structures, "painted"}):
            self.structures[source] = read_structures(anatomy / source)
        self.weights = {
            source: np.cumsum([structure.weight for structure in structures])
            for source, structures in self.structures.items()
        }

    def new(self, rng: np.random.Generator) -> VolumeExample:
        self.stock.rng = rng
        prompt, source = pick(rng, PROMPT_SHARES), pick(rng, SOURCE_SHARES)
        while (example := self._attempt(rng, prompt, source)) is None:
            pass
        return example

    def _attempt(self, rng: np.random.Generator, prompt: str, source: str) -> VolumeExample | None:
        matrix = pose(rng, upright=0.9 if source in ("hollow", "tubes") else 0.6)
        if source == "painted":
            family = rng.choice(FAMILIES, p=FAMILY_SHARES)
            shape = self.stock.shapes[family][rng.integers(len(self.stock.shapes[family]))]
            points, voxel = shape.points @ matrix.T, log_uniform(rng, 0.02, 0.15)
        else:
            structure = self.structure(rng, source)
            points = structure.points @ matrix.T
            voxel = structure.scan.spacing.min() * rng.uniform(0.8, 1.3)

        # The image may end inside the object, or soon after it.
        border = np.array([[-np.inf] * 3, [np.inf] * 3])
        low, high = points.min(0), points.max(0)
        if rng.random() < 0.1:
            border[0, 0] = low[0] + rng.uniform(0, 0.5) * (high - low)[0]
        elif rng.random() < 0.25:
            border = [low, high] + rng.exponential(0.2, (2, 3)) * (high - low) * [[-1], [1]]
        points = points[(points > border[0]).all(1)]
        if len(points) < 20:
            return None
        framed = _frame(rng, prompt, points, voxel, border)
        if framed is None:
            return None
        low, high, anchor, box = framed
        view = SamplingGrid.between(low, high, CELLS)
        counts = np.ceil((high - low) / voxel)
        if rng.random() < 0.35:
            axis = 0 if rng.random() < 0.85 else rng.integers(3)
            counts[axis] = min(counts[axis], log_uniform(rng, 8, 28))
        native = SamplingGrid.between(low, high, counts.clip(6, CELLS))
        valid = view.inside(*border)
        if source == "painted":
            painter = Painter(
                self.stock, native.shape, np.array(native.origin), np.array(native.step)
            )
            colours, truth, taken = painter.paint(family, shape, matrix)
            colours = np.moveaxis(colours, 0, -1)
        else:
            to_world = np.linalg.inv(matrix) @ np.c_[np.diag(native.step), native.origin]
            values, truth, seen, taken = picture(
                self.stock, structure, native.shape, to_world, some_neighbours(rng, structure)
            )
            colours = values[..., None]
            valid &= resample(seen, native, view) > 0.5
            if native.shape[0] < CELLS:
                truth = (2 * truth - 0.5).clip(0, 1)
        truth = resample(truth, native, view) * valid
        if (truth > 0.5).sum() < 30:
            return None
        prompts = PromptMaps(valid, np.zeros(view.shape, bool), np.zeros(view.shape, bool))
        if rng.random() < WITH_NEIGHBOURS:
            prompts.taken = self._as_outlined(rng, resample(taken, native, view))
        thickness = CELLS / np.array(native.shape)
        example = VolumeExample(resample(colours, native, view), prompts, truth, thickness)
        cell = ((anchor - view.origin) / view.step).clip(0, CELLS - 1)
        if box is not None:
            prompts.bound = 2 * view.inside(*box).astype(np.float32) - 1
        return example if self._prompt(rng, prompt, example, cell) else None

    def structure(self, rng: np.random.Generator, source: str) -> Organ:
        weights = self.weights[source]
        return self.structures[source][np.searchsorted(weights, rng.random() * weights[-1])]

    def _prompt(
        self, rng: np.random.Generator, prompt: str, example: VolumeExample, cell: np.ndarray
    ) -> bool:
        prompts, mask = example.prompts, example.truth > 0.5
        if prompt in ("slice", "slice box"):
            example.outline(0, cell[0])
            known = example.slices[0]
            section = np.argwhere(known.share > 0.5)
            if len(section) < max(6, rng.uniform(0.1, 0.7) * mask.sum((1, 2)).max()):
                return False
            if prompt == "slice box":
                low, high = section.min(0) - 0.5, section.max(0) + 0.5
                slack = rng.uniform(0, 0.17, (2, 2)) * (high - low)
                inside = SamplingGrid((0, 0), (1, 1), (CELLS,) * 2).inside(
                    low - slack[0], high + slack[1]
                )
                prompts.bound = example.slices.pop().weight(CELLS) * (2 * inside - 1)
        elif prompt in ("crossing", "click"):
            cells = np.argwhere(mask)
            cells = cells[rng.integers(len(cells), size=8)]
            depth = ndimage.uniform_filter(example.truth, 5)[tuple(cells.T)]
            point = cells[np.argmax(depth * rng.uniform(0.6, 1, 8))]
            if prompt == "click":
                prompts.inside[tuple(point)] = True
            else:
                for axis in range(3 if rng.random() < 0.8 else 2):
                    example.outline(
                        axis, np.clip(point[axis] + rng.uniform(-0.5, 0.5), 0, CELLS - 1)
                    )
        elif prompt in ("mask", "tile"):
            prompts.previous_mask = self._previous_mask(rng, example.truth, soft=prompt == "tile")
        if prompt == "slices" or (prompt == "tile" and rng.random() < 0.6):
            count = rng.integers(2, 8) if prompt == "slices" else rng.integers(1, 4)
            parallel = rng.random() < 0.6
            for index in range(count):
                axis = 0 if parallel or not index else int(rng.integers(3))
                used = np.flatnonzero(mask.any(axis=tuple({0, 1, 2} - {axis})))
                place = (index + rng.random()) / count if parallel else rng.random()
                at = used[0] - 2 + place * (used[-1] - used[0] + 4)
                example.outline(axis, np.clip(at, 0, CELLS - 1))
            return any(known.share.max() > 0.5 for known in example.slices) or prompt == "tile"
        return True

    def _as_outlined(self, rng: np.random.Generator, taken: np.ndarray) -> np.ndarray:
        """Neighbours as they are, or as an earlier answer has them: short of the edge or leaky."""
        if rng.random() < 0.35:
            return taken
        taken = self._previous_mask(rng, taken, soft=False)
        if rng.random() < 0.3:
            spread = ndimage.uniform_filter(taken, rng.integers(5, 12))
            patchy = self.stock.noise(self.stock.smooth, taken.shape, np.eye(3), 24)
            taken = np.maximum(taken, spread * patchy > 0.12)
        return taken

    def _previous_mask(self, rng: np.random.Generator, truth: np.ndarray, soft: bool) -> np.ndarray:
        """The truth as a coarser look would give it, or as a person or another tool might."""
        if not soft and rng.random() < 0.25:
            return truth
        cells = SamplingGrid((0, 0, 0), (1, 1, 1), truth.shape)
        shift = rng.normal(0, 0.4 if soft else rng.uniform(0.2, 1.8), 3)
        moved = resample(truth, cells, SamplingGrid(tuple(shift), cells.step, cells.shape))
        blurred = ndimage.gaussian_filter(moved, rng.uniform(0.8, 2), truncate=2.5)
        wobble = self.stock.noise(self.stock.smooth, truth.shape, np.eye(3), rng.uniform(8, 24))
        level = 0.5 + (rng.normal(0, 0.08) + rng.uniform(0, 0.22) * wobble).clip(-0.45, 0.48)
        return expit((blurred - level) * (rng.uniform(6, 14) if soft else 20)) * (blurred > 0.01)


def _frame(
    rng: np.random.Generator, prompt: str, points: np.ndarray, voxel: float, border: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray | None] | None:
    """A view's corners, a point of the object that the prompt passes through, and any box."""
    low, high = points.min(0) - voxel / 2, points.max(0) + voxel / 2
    size, anchor, box = high - low, points[rng.integers(len(points), size=2)].mean(0), None
    outwards = np.array([[-1], [1]])
    if prompt == "box":
        slack = rng.uniform(-0.01, 0.16, (2, 3))
        if rng.random() < 0.2:
            slack = rng.uniform(-0.03, 0.28) + rng.normal(0, 0.02, (2, 3))
        box = ([low, high] + slack * size * outwards).clip(*border)
        corners = box + BOX_MARGIN / 2 * (box[1] - box[0]) * outwards
    elif prompt == "tile":
        width = np.maximum(size * rng.uniform(0.35, 0.8), 16 * voxel)
        centre = points[rng.integers(len(points))] * 0.7 + 0.3 * (low + high) / 2
        corners = centre + width / 2 * outwards
    elif prompt == "click":
        corners = anchor + size.max() * log_uniform(rng, 0.4, 1.6) * outwards
    elif prompt == "slice box" or (prompt == "slice" and rng.random() < 0.5):
        # The depth is not known yet, so the view follows from the one section.
        section = points[np.abs(points[:, 0] - anchor[0]) < 0.05 * size[0] + voxel / 2]
        if len(section) < 5:
            return None
        low, high = section.min(0) - voxel, section.max(0) + voxel
        half = (high - low).max() * rng.uniform(0.65, 1.15) * np.exp(rng.normal(0, 0.08, 3))
        corners = (low + high) / 2 + half * [rng.uniform(0.9, 1.5), 1, 1] * outwards
    else:
        margins = rng.uniform(0.06, 0.25, (2, 3))
        if prompt != "mask" and rng.random() < (0.8 if prompt == "slice" else 0.3):
            # A view that was framed on a wrong guess must not give the object's extent away.
            margins += rng.normal(0.04, (0.22, 0.1, 0.1), (2, 3)).clip(-0.35, 0.6)
        corners = [low, high] + margins * size * outwards
    return corners[0], corners[1], anchor, box


def pose(rng: np.random.Generator, upright: float) -> np.ndarray:
    """Mirrored, stretched and turned, but mostly with the axial slices still first."""
    if rng.random() < upright:
        spin = Rotation.from_rotvec([rng.uniform(0, 2 * np.pi), 0, 0]).as_matrix()
        turn = spin @ Rotation.from_rotvec(rng.normal(0, 0.12, 3)).as_matrix()
    else:
        turn = rotation(rng, 3)
    return turn @ (np.diag(rng.choice([-1, 1], 3)) + rng.normal(0, 0.09, (3, 3)))


def pick(rng: np.random.Generator, shares: dict[str, float]) -> str:
    return str(rng.choice(list(shares), p=list(shares.values())))
