"""Training a segmenter, as a solver. PyTorch is imported when one is made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from time import perf_counter
from typing import TYPE_CHECKING

import numpy as np

from core.document.label_table import LabelTable
from core.errors import InputError
from core.networks.unet import Weights
from core.segmentation.segmenter import finder_start
from core.segmentation.segmenter.architecture import choose_mirrors, choose_network, fit_patch
from core.segmentation.segmenter.dataset import Dataset
from core.segmentation.segmenter.evaluation import Preview, preview, with_scores
from core.segmentation.segmenter.model import Segmenter
from core.segmentation.segmenter.parameters import MAX_STEPS, PARAMETERS
from core.segmentation.segmenter.patches import PatchSampler
from core.segmentation.segmenter.probe import Probe, fit_probe
from core.segmentation.segmenter.scores import Score
from core.solving.parameters import Settings
from core.solving.run import Run
from core.solving.solver import Series, Solver
from core.solving.stop import Stop, StopCode

if TYPE_CHECKING:
    from core.segmentation.segmenter.networks import DenseNetwork, GestureNetwork

_TRIAL = 0.7  # the share of the training after which the cases kept aside are scored, and join
_MAX_PROFILES = 100


@dataclass(eq=False)
class SegmenterState:
    dense: "DenseNetwork"
    gestures: "GestureNetwork | None"
    loss: float
    dice: float  # on the patches that it trains on
    step: int = 0
    scores: tuple[Score, ...] | None = None  # None until the trial
    probe: Probe | None = None  # as the trial has chosen to use it
    has_joined: bool = False
    trial_score: float = 0.0  # of the watched case, just before it joined


@dataclass(frozen=True, eq=False)
class Status:
    """What the window shows of a state."""

    progress: float
    preview: Preview
    caption: str
    colours: dict[int, str]


class SegmenterTraining(Solver[SegmenterState]):
    """Each step shows the networks a batch, and Muon moves their weights down the loss.

    The learning rate falls to nothing as the time or the steps run out. The time that each step
    first took is kept, so that a replay repeats it exactly.
    """

    parameters = PARAMETERS

    def __init__(
        self, dataset: Dataset, table: LabelTable, device: str = "cpu", watch: bool = True
    ) -> None:
        """With `watch`, one case is outlined at every measurement."""
        from core.segmentation.segmenter.networks import check_device

        self.dataset, self.device, self.watch = dataset, check_device(device), watch
        examples, preprocessing, labels = dataset.examples, dataset.preprocessing, dataset.labels
        shape = np.median([example.pixels.shape[:-1] for example in examples], axis=0).tolist()
        outputs = len(labels) + 1 + preprocessing.ndim * dataset.instances
        spec, patch = choose_network(preprocessing.spacing, shape, preprocessing.channels, outputs)
        start = dataset.start
        self._is_finder = start is None and dataset.instances and preprocessing.ndim == 2
        if start is not None:
            spec = replace(start.spec, outputs=spec.outputs)
        elif self._is_finder:
            spec = finder_start.finder_spec(preprocessing.channels)
        patch = fit_patch(patch, spec)
        mirrors = choose_mirrors(examples, preprocessing.ndim == 3 and not dataset.instances)
        self.sampler = PatchSampler(
            patch, preprocessing.spacing, mirrors, labels, any(preprocessing.levels)
        )
        pieces = [dict(zip(e.labels, e.is_single, strict=True)) for e in examples]
        is_single = [
            len(examples) > 2 and all(each.get(n, True) for each in pieces) for n in labels
        ]
        probe, self._unseen = (
            fit_probe(dataset.views, examples, labels) if dataset.views else (None, {})
        )
        own = tuple(example.profile for example in examples[:_MAX_PROFILES])
        self._untrained = Segmenter(
            preprocessing,
            spec,
            {},
            labels,
            tuple(is_single),
            dataset.instances,
            mirrors,
            table=table,
            probe=probe,
            profiles=tuple(dict.fromkeys((*own, *(start.profiles if start else ()))))[
                :_MAX_PROFILES
            ],
        )
        outlined = [n for n, example in enumerate(examples) if example.labels]
        self.watched = (dataset.kept_aside or outlined)[0]
        self.series = (
            Series("loss", "training", "Loss"),
            Series("training", "training patches", "Dice"),
            *[Series("validation", "case kept aside" + ", F1" * dataset.instances, "Dice")]
            * (watch and bool(dataset.kept_aside)),
            Series("joined", "all cases", marks_changes=True),
        )
        self._elapsed = [0.0]  # the seconds spent before each step
        self._timed_with: Settings = {}
        self._unbilled = 0.0
        self._shown: tuple[tuple[int, int], Preview] | None = None

    def start(self, settings: Settings) -> SegmenterState:
        from core.segmentation.segmenter.networks import DenseNetwork, GestureNetwork

        fixed = {each.name: settings[each.name] for each in self.parameters if not each.live}
        if fixed != self._timed_with:
            self._elapsed, self._timed_with = [0.0], fixed
        start, rng = self.dataset.start, np.random.default_rng(settings["seed"])
        dense = DenseNetwork(self._untrained.spec, settings["seed"], self.device)
        examples = [self.dataset.examples[n] for n in self._trained_on(False)]
        if self._is_finder:
            start = replace(self._untrained, weights=finder_start.finder_weights(examples))
        if start is not None:
            patches = [self.sampler.draw(examples[n % len(examples)], rng)[0] for n in range(8)]
            dense.take_over(start, self.sampler.labels, np.stack(patches))
        gestures = None
        if (
            self.dataset.preprocessing.ndim == 2
            and settings["gestures"]
            and any(self.dataset.crops)
        ):
            gestures = GestureNetwork(start.gesture_weights if start else {}, self.device)
        loss, dice = dense.loss(self.sampler, examples, rng)
        self._shown = None
        return SegmenterState(dense, gestures, loss.item(), dice)

    def advance(
        self, state: SegmenterState, settings: Settings, count: int
    ) -> tuple[int, Stop | None]:
        from core.segmentation.segmenter.networks import one_thread

        began = perf_counter()
        with one_thread():
            self._step(state, settings)
        if len(self._elapsed) == state.step:
            self._elapsed.append(self._elapsed[-1] + self._unbilled + perf_counter() - began)
        self._unbilled = 0.0
        if self.progress(state, settings) < 1:
            return 1, None
        if state.scores is None:
            self._score(state)
        return 1, Stop(StopCode.LIMIT, "trained for as long as was asked")

    def measure(self, state: SegmenterState, settings: Settings) -> Sequence[float]:
        if len(self.series) == 3:
            return state.loss, state.dice, state.has_joined
        kept_aside = state.trial_score if state.has_joined else self.preview(state).score
        return state.loss, state.dice, kept_aside, state.has_joined

    def stride(self, settings: Settings) -> int:
        """Outlining the watched case takes a small part of the time, however large it is."""
        cells = self.dataset.examples[self.watched].pixels[..., 0].size
        return (
            int(np.clip(4 * cells / (2 * np.prod(self.sampler.patch)), 5, 20)) if self.watch else 1
        )

    def step_limit(self, settings: Settings) -> int:
        return MAX_STEPS + 1

    def progress(self, state: SegmenterState, settings: Settings) -> float:
        if settings["steps"] is not None:
            return state.step / settings["steps"]
        return self._elapsed[state.step] / settings["seconds"]

    def preview(self, state: SegmenterState) -> Preview:
        began, key = perf_counter(), (id(state), state.step)
        if self._shown is None or self._shown[0] != key:
            segmenter = replace(self._untrained, weights=state.dense.network.weights())
            self._shown = key, preview(segmenter, self.dataset.examples[self.watched])
        self._unbilled += perf_counter() - began
        return self._shown[1]

    def status(self, state: SegmenterState, settings: Settings) -> Status:
        shown = self.preview(state)
        caption = "A case that it trains on"
        if self.dataset.kept_aside:
            caption = "Scored, and now trained on too" if state.has_joined else "A case kept aside"
        colours = {} if self.dataset.instances else self._untrained.table.colours
        caption += f": {self._untrained.measure} {shown.score:.3f}"
        return Status(self.progress(state, settings), shown, caption, colours)

    def result(self, run: Run[SegmenterState]) -> Segmenter:
        """Of a finished run."""
        if run.stop is not None and run.stop.code is not StopCode.LIMIT:
            raise InputError(f"Training {run.stop}.")
        return self.segmenter(run.state)

    def segmenter(self, state: SegmenterState) -> Segmenter:
        """The segmenter as it stands."""
        start, used = self.dataset.start, self._trained_on(state.has_joined)
        digests = {
            *(start.digests if start else ()),
            *(self.dataset.examples[n].digest for n in used),
        }
        outlines = max(sum(len(self.dataset.crops[n]) for n in used), len(digests))
        return replace(
            self._untrained,
            probe=state.probe,
            weights=_as_stored(state.dense.network.weights()),
            gesture_weights=_as_stored(state.gestures.weights(outlines)) if state.gestures else {},
            scores=state.scores or (),
            digests=tuple(sorted(digests)),
            outlines=outlines,
            steps=state.step + (start.steps if start else 0),
            fit=round(state.dice, 3),
        )

    def _score(self, state: SegmenterState) -> None:
        unscored = replace(self.segmenter(state), probe=self._untrained.probe)
        scored = with_scores(unscored, self.dataset, self._unseen)
        state.scores, state.probe = scored.scores, scored.probe

    def _step(self, state: SegmenterState, settings: Settings) -> None:
        from core.networks.optimiser import schedule

        progress = self.progress(state, settings)
        if state.scores is None and settings["refit"] and progress >= _TRIAL:
            self._score(state)
            state.trial_score = self.preview(state).score if self.watch else 0.0
            state.has_joined = True
        rng = np.random.default_rng([settings["seed"], state.step])
        # Those that join late are drawn twice as often.
        used = self._trained_on(state.has_joined) + self.dataset.kept_aside * state.has_joined
        pace = schedule(state.step, round(max(state.step, 1) / max(progress, 1e-6)))
        sampler = self.sampler if settings["augment"] else replace(self.sampler, augments=False)
        loss, dice = state.dense.loss(sampler, [self.dataset.examples[n] for n in used], rng)
        loss.backward()
        state.dense.optimiser.step(pace * (finder_start.PACE if self._is_finder else 1))
        if state.gestures and (crops := [crop for n in used for crop in self.dataset.crops[n]]):
            state.gestures.loss(crops, self.sampler.mirrors, rng).backward()
            state.gestures.optimiser.step(pace)
        state.step += 1
        share = max(1 / state.step, 0.1)
        state.loss += share * (loss.item() - state.loss)
        state.dice += share * (dice - state.dice)

    def _trained_on(self, has_joined: bool) -> list[int]:
        everything, aside = list(range(len(self.dataset.examples))), self.dataset.kept_aside
        return everything if has_joined else [n for n in everything if n not in aside] or everything


def _as_stored(weights: Weights) -> Weights:
    """Rounded as in a file, so that a saved segmenter gives the same labels."""
    return {name: values.astype(np.float16).astype(np.float32) for name, values in weights.items()}
