"""Scoring a segmenter on cases that were kept aside, beside plain `auto`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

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
from core.measurement.comparison import dice, overlaps
from core.networks.unet import Weights
from core.segmentation.segmenter.crops import Crop
from core.segmentation.segmenter.dataset import Dataset
from core.segmentation.segmenter.examples import UNKNOWN, Example
from core.segmentation.segmenter.model import Segmenter
from core.segmentation.segmenter.prediction import Prediction
from core.segmentation.segmenter.scores import Score
from core.solving.run import Run

_GESTURES = {2: 8, 3: 4}  # of each kind, over all the cases
_SHARES = [0.75, 1.0, 0.0]
_MAX_TO_CHOOSE_BY = 12  # pictures

# For each example that has features, those of a probe that was fitted without it.
Responses = Mapping[int, np.ndarray]


@dataclass(frozen=True, eq=False)
class Preview:
    """One slice of a case, with the person's labels and the segmenter's."""

    picture: np.ndarray  # RGB or grey bytes
    # For each label, closed lines of (row, column) from 0 to 1.
    truth: dict[int, list[np.ndarray]]
    found: dict[int, list[np.ndarray]]
    size: tuple[float, ...]  # its height and width, in proportion
    score: float  # of the whole case, with no gesture


def with_scores(segmenter: Segmenter, dataset: Dataset, unseen: Responses) -> Segmenter:
    """Scored on the cases that were kept aside, which also choose how it uses its probe.

    Training further may bring no new case. A score on an old one flatters, so there it counts only
    where the earlier network had earned trust, and as no higher than that one's.
    """
    start, aside = dataset.start, dataset.kept_aside
    if segmenter.probe is not None:
        ways = [replace(segmenter.probe, share=1.0, redraws=each) for each in (False, True)]
        outlined = [n for n in unseen if dataset.examples[n].labels][:_MAX_TO_CHOOSE_BY]
        segmenter = _best([replace(segmenter, probe=p) for p in ways], dataset, outlined, unseen)
        shares = _SHARES if aside else [start.probe.share if start and start.probe else 0.0]
        segmenter = _best([*map(segmenter.with_share, shares)], dataset, aside, unseen)
    if aside or start is None or (start.distrust and segmenter.probe is None):
        scores = _scores(segmenter, dataset, aside, unseen)
    else:
        outlined = [n for n, example in enumerate(dataset.examples) if example.labels]
        aside = [n for n in outlined if n in unseen or not unseen][-len(start.scores) :]
        pairs = zip(_scores(segmenter, dataset, aside, unseen), start.scores, strict=False)
        scores = [
            new if (new.no_gesture or 0) < (old.no_gesture or 0) else _capped(new, old)
            for new, old in pairs
        ]
    if segmenter.probe is not None and scores:
        # The probe alone can be scored on every other case too, which steadies the mean.
        alone = segmenter.with_share(1.0)
        others = [n for n in unseen if n not in aside and dataset.examples[n].labels]
        scores += [_draft_score(alone, dataset.examples[n], unseen[n]) for n in others]
    return replace(segmenter, scores=tuple(scores))


def _capped(new: Score, old: Score) -> Score:
    ratio = (old.no_gesture or 0) / (new.no_gesture or 1)
    by_label = tuple(dice and dice * ratio for dice in new.by_label)
    return replace(new, no_gesture=old.no_gesture, by_label=by_label)


def _best(
    segmenters: list[Segmenter], dataset: Dataset, cases: list[int], unseen: Responses
) -> Segmenter:
    def dice(segmenter: Segmenter) -> float:
        scores = [_draft_score(segmenter, dataset.examples[n], unseen[n]) for n in cases]
        return Score.mean(scores).no_gesture or 0.0

    return max(segmenters, key=dice)


def _draft_score(segmenter: Segmenter, example: Example, responses: np.ndarray) -> Score:
    return _case_score(
        segmenter, example, segmenter.decode(_predict(segmenter, example, responses))
    )


def _scores(
    segmenter: Segmenter, dataset: Dataset, cases: list[int], unseen: Responses
) -> list[Score]:
    scores, rng = [], np.random.default_rng(0)
    is_flat = dataset.preprocessing.ndim == 2
    tries = -(-_GESTURES[dataset.preprocessing.ndim] // max(len(cases), 1))
    for index in cases:
        example, crops = dataset.examples[index], dataset.crops[index]
        if is_flat and not segmenter.gesture_weights:
            crops = []
        prediction = _predict(segmenter, example, unseen.get(index))
        attempts = [_case_score(segmenter, example, segmenter.decode(prediction))]
        for crop in (crops * tries if is_flat else crops)[:tries]:
            box, click = Seed("box", crop.box(rng)), Seed("click", crop.click(rng))
            if is_flat:
                sets = (segmenter.gesture_weights, None)
                dice = [_gesture_dice(crop, seed, each) for each in sets for seed in (box, click)]
                attempts.append(Score(None, dice[0], dice[1], dice[2], dice[3]))
            else:
                plain = _gesture_dice(crop, box, None)
                own = None if dataset.instances else _box_dice(prediction, example, crop.label)
                attempts.append(Score(box=plain if own is None else own, plain_box=plain))
        scores.append(Score.mean(attempts))
    return scores


def preview(segmenter: Segmenter, example: Example) -> Preview:
    found = segmenter.decode(_predict(replace(segmenter, mirrors=()), example))
    truth = np.array([0, *example.labels], np.uint16).take(example.target, mode="clip")
    truth[example.target == UNKNOWN] = 0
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
    score = _case_score(segmenter, example, found).no_gesture or 0.0
    return Preview(picture[::way], lines[0], lines[1], plane.project(size.tolist()), score)


def _outlines(labels: np.ndarray) -> dict[int, list[np.ndarray]]:
    found = {}
    for label in np.unique(labels[labels > 0]).tolist():
        smooth = ndimage.gaussian_filter(np.float32(0.5) - (labels == label), 0.7)
        lines = [np.concatenate([each.points, each.points[:1]]) for each in trace(smooth)]
        found[label] = [(line + 0.5) / labels.shape for line in lines]
    return found


def _predict(
    segmenter: Segmenter, example: Example, responses: np.ndarray | None = None
) -> Prediction:
    probabilities, flows = segmenter.maps(example.pixels, responses)
    return Prediction(probabilities, example.target.shape, flows)


def _case_score(segmenter: Segmenter, example: Example, found: np.ndarray) -> Score:
    target = example.target
    found = np.where(target == UNKNOWN, 0, found)
    if example.objects is not None:
        return count_score(found, example.objects)
    each = {label: dice(found == label, target == n) for n, label in enumerate(example.labels, 1)}
    mean = float(np.mean([*each.values()])) if each else float(not found.any())
    return Score(mean, by_label=tuple(map(each.get, segmenter.labels)))


def count_score(found: np.ndarray, truth: np.ndarray) -> Score:
    """An object is found if it shares more than half of its union with a true one."""
    own, true, shared = overlaps(found, truth)
    sizes = [np.bincount(each[each > 0], minlength=1) for each in (found, truth)]
    hits = np.count_nonzero(3 * shared > sizes[0][own] + sizes[1][true])
    count, true_count = (int(np.count_nonzero(each)) for each in sizes)
    f1 = 2 * int(hits) / (count + true_count) if count + true_count else 1.0
    return Score(f1, count_error=min(abs(count - true_count) / max(true_count, 1), 1.0))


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
