"""A study's finished cases, read one at a time and made ready to train on."""

from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from core.errors import InputError, Progress, no_progress
from core.imaging.image import Image
from core.imaging.labels import as_labels
from core.networks.unet import Weights
from core.segmentation.segmenter.crops import Crop, crops_of
from core.segmentation.segmenter.examples import MAX_LABELS, Example, digest_of
from core.segmentation.segmenter.model import Segmenter
from core.segmentation.segmenter.preprocessing import Preprocessing, as_kind
from core.segmentation.segmenter.probe import View, views_of

MAX_CASES = 5_000
_MAX_KEPT_ASIDE = 8
# Pretrained features take half a second a picture, and a probe gains little from more than these.
_DESCRIBED = 40
# The preprocessing is fitted on the first cases, which must be in memory together.
_FIRST_CASES, _FIRST_BYTES = 10, 2**29

Case = tuple[Image, np.ndarray, np.ndarray | None]  # with where nothing is known


@dataclass(frozen=True, eq=False)
class Dataset:
    preprocessing: Preprocessing
    instances: bool
    start: Segmenter | None  # what training goes on from
    examples: list[Example] = field(default_factory=list)
    crops: list[list[Crop]] = field(default_factory=list)  # of each example
    kept_aside: list[int] = field(default_factory=list)  # which examples
    views: dict[int, list[View]] = field(default_factory=dict)  # of some examples, for the probe

    @property
    def labels(self) -> tuple[int, ...]:
        if self.instances:
            return (1,)
        earlier = self.start.labels if self.start else ()
        return tuple(sorted({*earlier, *(n for example in self.examples for n in example.labels)}))

    @staticmethod
    def read(
        cases: Iterable[Any],
        instances: bool = False,
        start: Segmenter | None = None,
        progress: Progress = no_progress,
        ignored: int = 0,
        pretrained: Weights | None = None,
    ) -> "Dataset":
        """Every third case that `start` has not seen is kept aside, to be scored on.

        The label `ignored` marks pixels that nobody has outlined.
        """
        count = len(cases) if isinstance(cases, Sized) else 0
        if count > MAX_CASES:
            raise InputError(f"There are more than the limit of {MAX_CASES:,} cases.")
        if start is not None and instances and start.instances and not start.has_flows:
            start = None  # it learnt borders, which have nothing in common with flows
        remaining, first = _checked(cases, progress, count, ignored), []
        for image, labels, unknown in remaining:
            first.append((image, labels, unknown))
            size = sum(image.pixels.nbytes + labels.nbytes for image, labels, _ in first)
            if labels.any() and (start or len(first) >= _FIRST_CASES or size > _FIRST_BYTES):
                break
        if not any(labels.any() for _, labels, _ in first):
            raise InputError("No case has an outline to learn from.")
        if start is not None and start.instances != instances:
            kinds = ("named labels", "counted objects")
            raise InputError(
                f"The earlier segmenter learnt {kinds[start.instances]}, and these cases have "
                f"{kinds[instances]}. Train a new one."
            )
        pairs = [case[:2] for case in first]
        preprocessing = start.preprocessing if start else Preprocessing.fit(pairs, instances)
        del pairs
        dataset, seen = (
            Dataset(preprocessing, instances, start),
            set(start.digests if start else ()),
        )
        if instances or not preprocessing.takes_pictures:
            pretrained = None
        fresh = 1 if start else 0
        for number, (image, labels, unknown) in enumerate(chain(_drain(first), remaining), 1):
            digest = digest_of(image)
            is_new = digest not in seen and bool(labels.any())
            is_aside = is_new and fresh % 3 == 1 and len(dataset.kept_aside) < _MAX_KEPT_ASIDE
            fresh += is_new
            seen.add(digest)
            try:
                dataset._add(image, labels, unknown, is_aside)
            except InputError as refusal:
                raise InputError(f"Case {number}: {refusal}") from None
            if pretrained and (is_aside or number <= _DESCRIBED):
                dataset.views[number - 1] = views_of(pretrained, image, dataset.examples[-1])
        if len(dataset.labels) > MAX_LABELS - 1:
            raise InputError(
                f"The cases have more than {MAX_LABELS - 1} labels. If the numbers only count "
                "objects of one kind, train with instances."
            )
        return dataset

    def _add(
        self, image: Image, labels: np.ndarray, unknown: np.ndarray | None, is_aside: bool
    ) -> None:
        if is_aside:
            self.kept_aside.append(len(self.examples))
        self.examples.append(Example.of(image, labels, self.preprocessing, self.instances, unknown))
        # A volume's crops serve only to score plain `auto`.
        count = (16 if len(self.examples) <= 20 else 2) if image.ndim == 2 else 3 * is_aside
        self.crops.append(crops_of(image, labels, count) if count else [])


def _checked(
    cases: Iterable[Any], progress: Progress, count: int, ignored: int = 0
) -> Iterator[Case]:
    if not isinstance(cases, Iterable):
        raise InputError("The cases must be a list of (image, labels) pairs.")
    kind: tuple[int, int] | None = None
    for number, case in enumerate(cases, 1):
        progress((number - 1) / max(count, number))
        if not (isinstance(case, tuple | list) and len(case) == 2 and isinstance(case[0], Image)):
            raise InputError(f"Case {number} must be a pair of a core.Image and its labels.")
        try:
            labels = as_labels(case[1], case[0].shape)
            # Files that were saved as RGB may have colour in a later case.
            kind = kind or (case[0].ndim, 3 if case[0].source.was_rgb else case[0].channel_count)
            image = as_kind(case[0], *kind)
        except InputError as refusal:
            raise InputError(f"Case {number}: {refusal}") from None
        unknown = labels == ignored if ignored else None
        yield image, labels if unknown is None else labels * ~unknown, unknown


def _drain(cases: list[Case]) -> Iterator[Case]:
    """Lets go of each case as it is taken."""
    while cases:
        yield cases.pop(0)
