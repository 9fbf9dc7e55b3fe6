"""What a few examples have taught: small enough to keep in a project or a recipe."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from core.errors import InputError, Progress, check_format, no_progress
from core.imaging.image import Image
from core.imaging.labels import MAX_OBJECTS, as_labels
from core.segmentation.finder.appearance import MAX_EXAMPLES, Appearance
from core.segmentation.finder.channel_choice import counterstain

_VERSION = 1


@dataclass(frozen=True)
class Finder(Appearance):
    """An appearance, and the way to learn it, to find objects by it and to store it."""

    channels: tuple[int, ...] | None = None  # those that it reads, if not all

    @staticmethod
    def train(image: Image, labels: np.ndarray, channels: Sequence[int] | None = None) -> "Finder":
        """Learn from a label image that has one value for each example, and 0 elsewhere.

        Without `channels`, it reads all of a photograph's, and chooses one of a fluorescence image.
        """
        from core.segmentation.finder.exemplars import fit_exemplars

        def trial(image: Image, known: np.ndarray) -> np.ndarray:
            return Finder(**vars(fit_exemplars(image, known))).find(image)

        labels = _checked_labels(labels, image)
        if channels is None and labels.any():
            channels = counterstain(image, labels, trial)
        chosen = None if channels is None else tuple(channels)
        return Finder(**vars(fit_exemplars(image.with_channels(chosen), labels)), channels=chosen)

    def find(
        self, image: Image, excluded: np.ndarray | None = None, progress: Progress = no_progress
    ) -> np.ndarray:
        """Label from 1 all objects like the examples, except those already in `excluded`.

        In a film, a label is a track.
        """
        from core.segmentation.finder.search import search

        excluded = None if excluded is None else _checked_labels(excluded, image)
        if len(self.weights) == 3 and image.source.was_rgb:
            image = image.in_colour()
        image = image.with_channels(self.channels)
        if image.channel_count != len(self.weights):
            raise InputError(
                f"The examples had {len(self.weights)} channel(s), "
                f"and this image has {image.channel_count}."
            )
        found, sure = search(self, image, excluded, progress)
        return _confirmed(_tracked(image, found, split=True), sure) if image.frames else found

    def to_json(self) -> dict[str, Any]:
        fields = {name: np.array(value).tolist() for name, value in asdict(self).items()}
        fields["tints"] = fields.pop("colour_offsets")
        return {"format": "contourlab-finder", "version": _VERSION, **fields}

    @staticmethod
    def from_json(content: Any) -> "Finder":
        check_format(content, "finder", _VERSION, "The finder")
        weights = _numbers(content.get("weights"), "weights", range(1, 10_000))
        channels = (len(weights),)
        radii = _numbers(content.get("radii"), "radii", (2, 3), 0.1, 1e6)
        spacing, colour_offsets = content.get("spacing"), content.get("tints")
        if spacing is not None:
            spacing = _numbers(spacing, "spacing", (len(radii),), 1e-30, 1e30)
        if not isinstance(colour_offsets, list) or not 0 < len(colour_offsets) <= MAX_EXAMPLES:
            raise _damaged("tints")
        for name, kind in (("by_texture", bool), ("unit", str)):
            if not isinstance(content.get(name), kind):
                raise _damaged(name)
        chosen = content.get("channels")
        chosen = chosen and tuple(map(int, _numbers(chosen, "channels", channels, 0, 1e4)))
        return Finder(
            background=_numbers(content.get("background"), "background", channels),
            weights=weights,
            by_texture=content["by_texture"],
            colour_offsets=tuple(_numbers(offset, "tints", channels) for offset in colour_offsets),
            exposure=_numbers(content.get("exposure"), "exposure", (3,)),
            radii=radii,
            spacing=spacing,
            unit=content["unit"],
            channels=chosen or None,
        )


def find_rest(
    image: Image,
    labels: np.ndarray,
    progress: Progress = no_progress,
    *,
    channels: Sequence[int] | None = None,
) -> np.ndarray:
    """The examples in a label image, and after them all the objects that are like them."""
    examples = _checked_labels(labels, image)
    found = Finder.train(image, examples, channels).find(image, examples, progress)
    last = int(examples.max())
    if last + int(found.max()) > MAX_OBJECTS:
        raise InputError(f"The labels would pass {MAX_OBJECTS:,}. Number the examples from 1.")
    labels = np.where(found > 0, found + np.uint16(last), examples)
    return _tracked(image, labels, np.unique(examples[examples > 0])) if image.frames else labels


def _tracked(image: Image, labels: np.ndarray, keep: Any = (), split: bool = False) -> np.ndarray:
    from core.segmentation.tracking import track

    return track(image, labels, keep=[int(label) for label in keep], split=split)


def _confirmed(tracks: np.ndarray, sure: np.ndarray) -> np.ndarray:
    """A doubtful object counts if it was sure in another frame."""
    is_kept = np.zeros(int(tracks.max()) + 1, bool)
    is_kept[tracks[sure]] = True
    return (is_kept * np.cumsum(is_kept)).astype(np.uint16)[tracks]


def _checked_labels(given: Any, image: Image) -> np.ndarray:
    if not isinstance(image, Image):
        raise InputError("The image must be a core.Image: wrap an array as core.Image(pixels).")
    return as_labels(given, image.shape).astype(np.uint16, copy=False)


def _numbers(
    given: Any, name: str, lengths: Any, minimum: float = -1e38, maximum: float = 1e38
) -> tuple[float, ...]:
    if not isinstance(given, list) or len(given) not in lengths:
        raise _damaged(name)
    if not all(type(number) in (int, float) and minimum <= number <= maximum for number in given):
        raise _damaged(name)
    return tuple(map(float, given))


def _damaged(name: str) -> InputError:
    return InputError(f"The finder is damaged: it has no valid {name}.")
