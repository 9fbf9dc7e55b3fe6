"""Objects from a map of classes: each connected piece of a class is one."""

from dataclasses import replace
from numbers import Real

import numpy as np

from core.document.classes import CLASS_COLOURS, class_colours
from core.document.document import MAX_OBJECTS, Change, Document
from core.errors import InputError, Progress, no_progress
from core.imaging.boxes import Patch
from core.imaging.image import Image
from core.segmentation.pixel_classifier import MAX_CLASSES, PixelClassifier

MIN_SIZE = 20


def taught_objects(
    image: Image,
    classifier: PixelClassifier,
    min_size: float = MIN_SIZE,
    progress: Progress = no_progress,
) -> tuple[np.ndarray, dict[int, str]]:
    """The labels, and each one's class. Pieces of fewer than `min_size` pixels are left out.

    In a film the pieces of each frame are linked into tracks.
    """
    from skimage.measure import label as label_pieces

    if not (isinstance(min_size, Real) and 0 <= float(min_size) < np.inf):
        raise InputError(f"The smallest size must be a number of pixels, not {min_size!r:.40}.")
    classes = classifier.classify(image, progress)
    labels = np.zeros(image.shape, np.uint16)
    for source, target in (
        zip(classes, labels, strict=True) if image.frames else [(classes, labels)]
    ):
        pieces = label_pieces(source, connectivity=1)
        is_kept = np.bincount(pieces.ravel()) >= min_size
        is_kept[0] = False
        if is_kept.sum() > MAX_OBJECTS:
            raise InputError(
                f"There are more than {MAX_OBJECTS:,} pieces. Raise the smallest size."
            )
        target[...] = (np.cumsum(is_kept) * is_kept).astype(np.uint16)[pieces]
    if image.frames:
        from core.segmentation.tracking import track

        labels = track(image, labels)
    return labels, taught_classes(image, classifier, labels)


def taught_classes(image: Image, classifier: PixelClassifier, labels: np.ndarray) -> dict[int, str]:
    """By label, the class of most of an object's pixels, leaving out the background."""
    inside, kinds = labels != 0, MAX_CLASSES + 1
    pairs = labels[inside].astype(int) * kinds + classifier.classify(image)[inside]
    votes = np.bincount(pairs, minlength=(int(labels.max()) + 1) * kinds).reshape(-1, kinds)[:, 1:]
    return {
        int(n): classifier.names[votes[n].argmax() + 1] for n in np.flatnonzero(votes.any(axis=1))
    }


def describe_taught(
    document: Document, classifier: PixelClassifier, min_size: float, layer: int, progress: Progress
) -> tuple[Change, list[int]]:
    """The edit that adds those objects where there is none yet, and their labels."""
    found, _ = taught_objects(document.image, classifier, min_size, progress)
    change, added = document.describe_new("Make objects", Patch((0,) * found.ndim, found), layer)
    found[...] = 0
    for delta in change.deltas:
        delta.write(found)
    colours = {name: taught_colour(n) for n, name in classifier.names.items()} | class_colours(
        document
    )
    infos = dict(change.objects_after)
    for label, name in taught_classes(document.image, classifier, found).items():
        if info := infos.get(label):
            infos[label] = replace(info, category=name, colour=colours[name], predicted=True)
    return replace(change, objects_after=infos), added


def taught_colour(label: int) -> str:
    return CLASS_COLOURS[(label - 1) % len(CLASS_COLOURS)]
