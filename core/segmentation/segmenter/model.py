"""A trained segmenter. Using one needs no PyTorch."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from weakref import WeakKeyDictionary

import numpy as np
from scipy import ndimage

from core.contours.seeds import Seed, mask_seed
from core.document.label_table import LabelTable
from core.errors import InputError
from core.imaging.boxes import Patch, origin_of
from core.imaging.image import Image
from core.networks.pretrained import pretrained_path, pretrained_weights
from core.networks.unet import UNetSpec, Weights
from core.segmentation.segmenter import profiles, scores
from core.segmentation.segmenter.prediction import Prediction, network_maps
from core.segmentation.segmenter.preprocessing import Orientation, Preprocessing, is_absolute
from core.segmentation.segmenter.probe import Probe, features_of, picture_of
from core.segmentation.segmenter.scores import Score

_MIN_CERTAINTY = 0.6
_MUCH_SURER = 0.7  # of the uncertainty


@dataclass(frozen=True, eq=False)
class Segmenter:
    preprocessing: Preprocessing
    spec: UNetSpec
    weights: Weights = field(repr=False)
    labels: tuple[int, ...]  # the number of each class
    is_single: tuple[bool, ...]  # each label was one piece in every case
    instances: bool = False  # the numbers only count objects of one kind
    mirrors: tuple[int, ...] = ()
    gesture_weights: Weights = field(default_factory=dict, repr=False)  # of `auto`'s 2D network
    table: LabelTable = field(default_factory=LabelTable)
    scores: tuple[Score, ...] = ()  # one for each case that it had not trained on
    profiles: tuple[tuple[float, ...], ...] = field(default=(), repr=False)
    digests: tuple[int, ...] = field(default=(), repr=False)  # of the cases that it trained on
    outlines: int = 0
    steps: int = 0
    fit: float = 1.0  # its Dice on the patches that it last trained on
    probe: Probe | None = None

    @property
    def has_flows(self) -> bool:
        """Counted objects come apart by these. In version 1 they did by a class of borders."""
        return self.spec.outputs > len(self.labels) + 1

    @property
    def measure(self) -> str:
        """What its score with no gesture is."""
        return "F1" if self.has_flows else "Dice"

    @property
    def distrust(self) -> str:
        """Why it has not earned the trust to propose outlines, or nothing if it has."""
        if self.probe is not None and pretrained_path() is None:
            return "it was scored with pretrained features, which are not on this computer"
        return scores.distrust(self.scores, self.measure)

    @property
    def learner(self) -> str:
        if self.probe is None:
            return "a small neural network"
        return "pretrained features" + " and a network" * (self.probe.share < 1)

    @property
    def advice(self) -> str:
        """What would help most."""
        is_linear = self.probe is not None and self.probe.share == 1  # so time gains it nothing
        return scores.advice(self.scores, 1.0 if is_linear else self.fit)

    @property
    def helps_gestures(self) -> bool:
        return scores.helps_gestures(self.scores, self.outlines)

    def predict(self, image: Image) -> np.ndarray:
        """The labels, with no gesture. It warns where `propose` would refuse."""
        if doubt := self._doubt(self._unlike(image)):
            warnings.warn(doubt, stacklevel=2)
        return self.decode(self._predict(image))

    def propose(self, image: Image, force: bool = False) -> np.ndarray:
        """The labels, or a refusal if the segmenter or this image gives cause for doubt."""
        if not force and (doubt := self.doubt(image)):
            raise InputError(doubt)
        return self.decode(self._predict(image))

    def doubt(self, image: Image) -> str:
        """Why its draft of an image needs care, or nothing if it does not."""
        if doubt := self._doubt("") or self._doubt(self._unlike(image)):
            return doubt
        prediction = self._predict(image)
        if self._certainty(prediction) < _MIN_CERTAINTY and self.decode(prediction).any():
            return "The segmenter is too unsure of this image."
        return ""

    def expectation(self) -> str:
        if (expected := Score.mean(self.scores).no_gesture) is None:
            return "It has no score yet."
        return f"On unseen cases its {self.measure} was {expected:.2f}."

    def proposal_seeds(self, image: Image) -> list[Seed]:
        """The proposal as seeds, from which `auto` makes a contour that can be corrected."""
        labels = self.propose(image)
        boxes = [(n, box) for n, box in enumerate(ndimage.find_objects(labels), 1) if box]
        return [_kept(Patch(origin_of(box), labels[box] == n), n) for n, box in boxes]

    def certainty(self, image: Image) -> float:
        """Of the draft, from 0 to 1. It ranks cases, and is no promise."""
        return 0.0 if self._unlike(image) else self._certainty(self._predict(image))

    def suits(self, image: Image) -> bool:
        """Whether it has the cases' number of axes and channels."""
        image = image.in_colour() if self.spec.inputs == 3 else image
        return (image.ndim, image.channel_count) == (self.spec.ndim, self.spec.inputs)

    def for_table(self, table: LabelTable, is_own: bool = False) -> "Segmenter":
        """With the numbers that its labels have in another table, or 0 where they have none.

        Labels match by name. In the table of its `own` study, they are known under a new name too.
        """
        if self.instances or not table.labels:
            return self
        # One that was trained before there was a table has the numbers of the masks.
        known = self.table if self.table.labels else table.for_masks
        own = [known.labels.get(number) for number in self.labels]
        if not (self.table.labels or any(own)):
            return self
        by_key = is_own or not self.table.labels
        numbers = [
            0 if one is None else table.successor(one) if by_key else table.number_of(one.name)
            for one in own
        ]
        if (tuple(numbers), table) == (self.labels, self.table):
            return self
        return replace(self, labels=tuple(numbers), table=table)

    def with_share(self, share: float) -> "Segmenter":
        """Of its probe in the answer."""
        return replace(
            self, probe=replace(self.probe, share=share) if self.probe and share else None
        )

    def maps(self, pixels: np.ndarray, responses: np.ndarray | None) -> list[np.ndarray]:
        """The probabilities and the flows, from working pixels and the probe's responses."""
        classes, probe = len(self.labels) + 1, self.probe if responses is not None else None
        share = probe.share if probe else 0.0
        found = np.zeros((self.spec.outputs, *pixels.shape[:-1]), np.float32)
        if share < 1:
            found += (1 - share) * network_maps(
                self.spec, self.weights, pixels, classes, self.mirrors
            )
        if probe is not None and responses is not None:
            found += share * probe.probabilities(responses, pixels)
        return np.split(found, [classes])

    def decode(self, prediction: Prediction) -> np.ndarray:
        if self.instances:
            return prediction.instances()
        return prediction.labels(self.labels, self.is_single)

    def knows(self, image: Image) -> bool:
        """Whether gestures on an image should use it. Other axes or channels are refused."""
        return not self._seen(image).unlike and self.helps_gestures and not self._unlike(image)

    def misfit(self, image: Image) -> str:
        """Why it does not serve an image, or nothing if it does."""
        try:
            unlike = self._unlike(image)
        except InputError as refusal:
            return str(refusal)
        return unlike and self._doubt(unlike)

    def recognise(self, image: Image, seeds: Sequence[Seed]) -> tuple[Seed, ...]:
        """In a volume, an object's first box or click becomes the piece that is predicted there."""
        if image.ndim != 3 or self.instances:
            return tuple(seeds)
        firsts: dict[int, Seed] = {}
        for seed in sorted(seeds, key=lambda seed: seed.kind in ("click", "stroke")):
            firsts.setdefault(seed.label, seed)
        result = list(seeds)
        for label, seed in firsts.items():
            if label and seed.kind in ("box", "click"):
                prediction = self._predict(image)
                if seed.kind == "box":
                    own = self.labels.index(label) + 1 if label in self.labels else 0
                    mask = prediction.in_box(seed.points[0], seed.points[1], own)
                else:
                    mask = prediction.at_point(seed.points[0])
                if mask is not None and mask.values.any():
                    result[result.index(seed)] = _kept(mask, label)
        return tuple(result)

    def score_table(self) -> list[tuple[str, float | None, float | None]]:
        names = [self.table.names.get(number, f"label {number}") for number in self.labels]
        return scores.table(self.scores, self.measure, names)

    def report(self) -> str:
        """Its scores and what it may do, in a few lines."""
        lines = [f"Trained on {len(self.digests)} cases, for {self.steps:,} steps."]
        lines.append(f"It drafts with {self.learner}.")
        if self.scores:
            lines.append(f"Scores on {len(self.scores)} that it had not yet trained on:")
        for gesture, own, plain in self.score_table():
            beside = "" if plain is None else f" (plain auto {plain:.3f})"
            lines.append(f"  {gesture}: {own:.3f}{beside}")
        return "\n".join([*lines, self.verdict()])

    def verdict(self) -> str:
        gestures = "know the study" if self.helps_gestures else "stay with plain Auto"
        rough = self.distrust and f"Its drafts need care: {self.distrust}."
        said = [rough or "It proposes outlines.", f"Boxes and clicks {gestures}.", self.advice]
        return " ".join(filter(None, said))

    def save(self, path: str | PathLike[str]) -> None:
        from core.formats.native.segmenter import save_segmenter

        save_segmenter(path, self)

    def _doubt(self, unlike: str) -> str:
        if unlike:
            return f"This image is unlike the segmenter's cases, in {unlike}."
        if reason := self.distrust:
            return f"The segmenter's drafts need care: {reason}."
        return ""

    def _certainty(self, prediction: Prediction) -> float:
        return prediction.certainty(None if self.instances else self.is_single)

    def _unlike(self, image: Image) -> str:
        """In what an image is unlike the study's, if it is."""
        seen = self._seen(image)
        if not seen.unlike and seen.is_inverted is None:
            seen.is_inverted = self._is_inverted(image, seen.pixels)
        return seen.unlike or "its contrast, which looks inverted" * bool(seen.is_inverted)

    def _is_inverted(self, image: Image, pixels: np.ndarray) -> bool:
        """Whether it is much surer of a scan's negative, which can have the very same histogram."""
        if self.spec.ndim == 2 or self.instances or any(self.preprocessing.levels):
            return False
        probabilities, flows = self.maps(-pixels, None)
        negative = self._certainty(Prediction(probabilities, image.shape, flows))
        return 1 - negative < _MUCH_SURER * (1 - self._certainty(self._predict(image)))

    def _predict(self, image: Image) -> Prediction:
        seen = self._seen(image)
        if seen.prediction is None:
            responses, pose = None, Orientation.of(image)
            if self.probe is not None and (pretrained := pretrained_weights()):
                responses = self.probe.responses(features_of(pretrained, picture_of(image)))
            probabilities, flows = (
                np.moveaxis(pose.undo(np.moveaxis(each, 0, -1)), -1, 0)
                for each in self.maps(seen.pixels, responses)
            )
            flows = pose.undo_vectors(flows) if self.has_flows else flows
            seen.prediction = Prediction(probabilities, image.shape, flows)
        return seen.prediction

    def _seen(self, image: Image) -> "_ImageCache":
        if not isinstance(image, Image):
            raise InputError("The image must be a core.Image: wrap an array as core.Image(pixels).")
        if (
            (seen := _LAST.get(image)) is None
            or seen.weights is not self.weights
            or seen.probe is not self.probe
        ):
            pixels = self.preprocessing.apply(image)
            profile = profiles.profile_of(image, pixels)
            unlike = profiles.difference(profile, self.profiles, may_be_sparse=self.has_flows)
            for channel, levels in enumerate(self.preprocessing.levels):
                if levels and not is_absolute(image, channel):
                    unlike = "its values, which are not Hounsfield units"
            _LAST.clear()
            seen = _LAST[image] = _ImageCache(self.weights, self.probe, pixels, unlike)
        return seen


@dataclass(eq=False)
class _ImageCache:
    """The work on the latest image, which every gesture on it shares."""

    weights: Weights
    probe: Probe | None
    pixels: np.ndarray
    unlike: str
    prediction: Prediction | None = None
    is_inverted: bool | None = None


def _kept(mask: Patch, label: int) -> Seed:
    return replace(mask_seed(mask, label), refine=False)


_LAST: WeakKeyDictionary[Image, _ImageCache] = WeakKeyDictionary()
