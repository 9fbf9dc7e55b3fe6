"""Objects from a map of classes: each connected piece of a class is one."""

from numbers import Real

import numpy as np

from core.document.document import MAX_OBJECTS
from core.errors import InputError, Progress, no_progress
from core.imaging.image import Image
from core.segmentation.pixel_classifier import PixelClassifier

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
    owners = np.zeros(int(labels.max()) + 1, np.uint8)
    owners[labels] = classes
    return labels, {n: classifier.names[each] for n, each in enumerate(owners.tolist()) if n}
