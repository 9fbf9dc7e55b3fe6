"""Scoring a segmenter on cases that were kept aside, beside plain `auto`."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from core.contours.runs import free_labels, make_solver
from core.contours.seeds import Seed
from core.contours.solver import ContourProblem
from core.errors import InputError
from core.imaging.boxes import Plane, whole
from core.imaging.components import largest_components
from core.imaging.resampling import SamplingGrid
from core.imaging.tracing import trace
from core.measurement.comparison import dice
from core.networks.unet import Weights
from core.segmentation.segmenter.crops import Crop
from core.segmentation.segmenter.dataset import Dataset
from core.segmentation.segmenter.examples import UNKNOWN, Example
from core.segmentation.segmenter.model import Segmenter
from core.segmentation.segmenter.prediction import Prediction, class_probabilities
from core.segmentation.segmenter.scores import Score
from core.solving.run import Run

_GESTURES = {2: 8, 3: 4}  # of each kind, over all the cases


@dataclass(frozen=True, eq=False)
class Preview:
    """One slice of a case, with the person's labels and the segmenter's."""

    picture: np.ndarray  # RGB or grey bytes
    # For each label, closed lines of (row, column) from 0 to 1.
    truth: dict[int, list[np.ndarray]]
    found: dict[int, list[np.ndarray]]
    size: tuple[float, ...]  # its height and width, in proportion
    dice: float  # of the whole case


def score_cases(segmenter: Segmenter, dataset: Dataset) -> tuple[Score, ...]:
    scores, rng = [], np.random.default_rng(0)
    is_flat = dataset.preprocessing.ndim == 2
    tries = -(-_GESTURES[dataset.preprocessing.ndim] // max(len(dataset.kept_aside), 1))
    for index in dataset.kept_aside:
        example, crops = dataset.examples[index], dataset.crops[index]
        if is_flat and not segmenter.gesture_weights:
            crops = []
        prediction = _predict(segmenter, example)
        attempts = [Score(_case_dice(segmenter, example, segmenter.decode(prediction)))]
        for crop in (crops * tries if is_flat else crops)[:tries]:
            box, click = Seed("box", crop.box(rng)), Seed("click", crop.click(rng))
            if is_flat:
                sets = (segmenter.gesture_weights, None)
                dice = [_gesture_dice(crop, seed, each) for each in sets for seed in (box, click)]
                attempts.append(Score(None, *dice))
            else:
                plain = _gesture_dice(crop, box, None)
                own = None if dataset.instances else _box_dice(prediction, example, crop.label)
                attempts.append(Score(box=plain if own is None else own, plain_box=plain))
        scores.append(Score.mean(attempts))
    return tuple(scores)


def preview(segmenter: Segmenter, example: Example) -> Preview:
    found = segmenter.decode(_predict(segmenter, example, mirrored=False))
    truth = np.array([0, *example.labels], np.uint16).take(example.target, mode="clip")
    truth[example.target == UNKNOWN] = 0
    if segmenter.instances:
        truth = np.minimum(truth, 1)
    size = np.multiply(example.pixels.shape[:-1], segmenter.preprocessing.spacing)
    plane = coarse = Plane()
    if truth.ndim == 3:
        axis = int(np.argmax(np.round(segmenter.preprocessing.spacing, 2)))
        slices = np.moveaxis(truth, axis, 0)
        # The slice with the most labels, and among those the most area.
        richness = [(len(np.unique(each)), np.count_nonzero(each)) for each in slices]
        plane = Plane(axis, richness.index(max(richness)))
        coarse = Plane(axis, int((plane.index + 0.5) / len(slices) * example.pixels.shape[axis]))
    pixels = coarse.cut(example.pixels).astype(np.float32)
    pixels = pixels if pixels.shape[-1] == 3 else pixels[..., 0]
    low, high = np.percentile(pixels, [0.5, 99.5])
    picture = (255 * ((pixels - low) / (high - low + 1e-6)).clip(0, 1)).astype(np.uint8)
    way = -1 if plane.axis in (1, 2) else 1  # the head is at the top
    shown = np.minimum(found, 1) if segmenter.instances else found
    lines = [_outlines(plane.cut(each)[::way]) for each in (truth, shown)]
    whole_dice = _case_dice(segmenter, example, found)
    return Preview(picture[::way], lines[0], lines[1], plane.project(size.tolist()), whole_dice)


def _outlines(labels: np.ndarray) -> dict[int, list[np.ndarray]]:
    found = {}
    for label in np.unique(labels[labels > 0]).tolist():
        smooth = ndimage.gaussian_filter(np.float32(0.5) - (labels == label), 0.7)
        lines = [np.concatenate([each.points, each.points[:1]]) for each in trace(smooth)]
        found[label] = [(line + 0.5) / labels.shape for line in lines]
    return found


def _predict(segmenter: Segmenter, example: Example, mirrored: bool = True) -> Prediction:
    mirrors = segmenter.mirrors if mirrored else ()
    found = class_probabilities(segmenter.spec, segmenter.weights, example.pixels, mirrors)
    return Prediction(found, example.target.shape)


def _case_dice(segmenter: Segmenter, example: Example, found: np.ndarray) -> float:
    target = example.target
    found = np.where(target == UNKNOWN, 0, found)
    if segmenter.instances:
        return dice(found > 0, (target > 0) & (target != UNKNOWN))
    each = [dice(found == label, target == n) for n, label in enumerate(example.labels, 1)]
    return float(np.mean(each)) if each else float(not found.any())


def _box_dice(prediction: Prediction, example: Example, label: int) -> float | None:
    """Of the piece that a box round the label picks from the prediction, if it picks one."""
    if label not in example.labels:
        return None
    truth = largest_components(example.target == example.labels.index(label) + 1, 0.999)
    if not truth.any():
        return None
    low, high = SamplingGrid.of(whole(truth.shape)).extent(truth)
    found = prediction.in_box(low - 0.07 * (high - low), high + 0.07 * (high - low))
    return None if found is None else dice(found.over(whole(truth.shape)), truth)


def _gesture_dice(crop: Crop, seed: Seed, weights: Weights | None) -> float:
    image = crop.image
    problem = ContourProblem(image, (seed,), gesture_weights=weights)
    try:
        run = Run(make_solver(problem, "auto"), {})
    except InputError:  # a flat crop
        return 0.0
    run.finish()
    return dice(free_labels(run).over(whole(image.shape)) > 0, crop.truth)
