"""All that the Segment workspace saves, in projects, autosaves and lessons."""
# ruff: noqa: RUF009 (a part is a field)

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from core.contours.methods import DEFAULT_METHOD, LEVEL_SETS, METHODS
from core.contours.seeds import Seed, read_seeds
from core.document.display import Display, automatic_display, carried_display, refitted_display
from core.document.document import Document
from core.document.label_table import LabelTable
from core.document.outlining import Outlining
from core.document.stored import (
    document_from_tree,
    document_to_tree,
    held_from_tree,
    held_to_tree,
    read_layer,
)
from core.errors import DAMAGE, InputError
from core.imaging.boxes import Plane
from core.imaging.image import Image
from core.imaging.labels import MAX_OBJECTS
from core.imaging.layers import Layers, as_layers
from core.imaging.stains import SIXTHS, STAINS
from core.imaging.thresholds import Threshold
from core.measurement.analysis import Analysis
from core.segmentation.class_objects import MIN_SIZE
from core.segmentation.finder import Finder
from core.segmentation.finder.proposals import FoundObjects
from core.segmentation.pixel_classifier import MAX_CLASSES, default_name
from core.segmentation.plan import OPTIONS, SegmentationPlan
from core.sessions.outlining import with_groups
from core.sessions.study_settings import Size
from core.solving.comparison import Variant

TEACHING_METHODS = {"network": "Network", "logistic": "Logistic"}
_SPEED_IMAGE = ("threshold", "channel_weights")


def part(
    read: Callable[[Any, Image], Any],
    write: Callable[[Any], Any] = lambda value: value,
    *,
    default: Any = None,
    carried: bool = False,
) -> Any:
    """A field of `SegmentState` that is saved under its own name.

    `write` gives plain JSON, with arrays for leaves that nothing writes to later. `read` takes that
    and the image, and may raise whatever a damaged value causes. Neither is ever given None.
    A part goes back to its default with the next image, unless it is `carried`.
    """
    return field(default=default, metadata={"read": read, "write": write, "carried": carried})


@dataclass(frozen=True)
class Teaching:
    """The strokes that train the pixel classifier, and the learner that it uses."""

    strokes: tuple[Seed, ...] = ()
    method: str = "network"
    names: tuple[str, ...] = (default_name(1),)  # of the classes, from label 1
    min_size: int = MIN_SIZE  # of a piece of the map that becomes an object

    def to_json(self) -> dict[str, Any] | None:
        strokes = [stroke.to_json() for stroke in self.strokes]
        return {**vars(self), "strokes": strokes, "names": list(self.names)} if strokes else None

    @staticmethod
    def from_json(stored: Any, image: Image) -> "Teaching":
        entries, method = stored["strokes"], stored["method"]
        if method not in TEACHING_METHODS or any(each["kind"] != "stroke" for each in entries):
            raise ValueError
        names = tuple(map(str, stored.get("names") or Teaching().names))[:MAX_CLASSES]
        strokes = [replace(s, label=min(s.label, len(names))) for s in read_seeds(entries, image)]
        return Teaching(
            tuple(strokes), method, names, max(int(stored.get("min_size", MIN_SIZE)), 0)
        )


@dataclass(frozen=True)
class Views:
    """What the Inspect bar shows: a view beside the image, and the switches that are on."""

    map: str = ""
    on: tuple[str, ...] = ()
    point: tuple[int, float] = (0, 0.0)  # a snake's number, and the share of the way along it

    def to_json(self) -> dict[str, Any]:
        return {"map": self.map, "on": list(self.on), "point": list(self.point)}

    @staticmethod
    def from_json(stored: Any, image: Image) -> "Views":
        name, on = str(stored["map"]), tuple(map(str, stored["on"]))
        chain, share = stored.get("point", Views.point)
        if not (0 <= chain < 2**31 and 0 <= share <= 1):
            raise ValueError("The picked point is not on a snake.")
        return Views(name, on, (int(chain), float(share)))


def _read_layers(stored: Any, image: Image) -> Layers:
    layers = as_layers(stored)  # up to version 2 of projects, there is one
    if not layers or any(each.dtype != np.uint16 or each.shape != image.shape for each in layers):
        raise ValueError
    return layers


def _read_analysis(stored: Any, image: Image) -> Analysis:
    """A gate on a stain names its unit, except up to version 2 of projects."""
    return Analysis.from_json(stored).with_stains_in(SIXTHS, image.channel_names[:3] == STAINS)


@dataclass(eq=False)
class SegmentState:
    """To save something more, add a `part`."""

    document: Document
    display: Display
    base_plan: SegmentationPlan = field(default_factory=SegmentationPlan)  # the method and options
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)  # those set, for each method
    run_plane: Plane = Plane()  # the slice that the run works in, if it is not the whole image
    slice_only: bool = False
    auto_start: bool = part(lambda stored, _: bool(stored), default=True, carried=True)
    # The number in the label table that outlines and the brush go to, or 0 for unnamed objects.
    active_label: int = part(lambda stored, _: int(stored), default=0, carried=True)
    active_layer: int = part(lambda stored, _: read_layer(stored), default=0)  # of new objects
    views: Views | None = part(Views.from_json, Views.to_json, carried=True)
    finder: Finder | None = part(lambda stored, _: Finder.from_json(stored), Finder.to_json)
    proposals: FoundObjects | None = part(
        lambda stored, image: FoundObjects.from_tree(stored, image.shape), FoundObjects.to_tree
    )
    teaching: Teaching = part(Teaching.from_json, Teaching.to_json, default=Teaching())
    comparison: Variant | None = part(
        lambda stored, _: Variant.from_json(stored, METHODS), Variant.to_json, carried=True
    )
    analysis: Analysis = part(_read_analysis, Analysis.to_json, default=Analysis())
    reference: Layers | None = part(_read_layers, list)
    threshold: Threshold | None = part(Threshold.from_json, Threshold.to_json)
    limit_brush: bool = part(lambda stored, _: bool(stored), default=False)
    damage: tuple[str, ...] = ()  # why stored parts were left out

    @property
    def image(self) -> Image:
        return self.document.image

    @property
    def method(self) -> str:
        return self.base_plan.method

    @property
    def channels(self) -> tuple[int, ...] | None:
        return self.base_plan.channels

    @property
    def seeds(self) -> tuple[Seed, ...]:
        return self.document.outlining.seeds

    @property
    def plan(self) -> SegmentationPlan:
        """What runs now."""
        parameters = dict(self.settings.get(self.method, {}))
        return replace(
            self.base_plan, parameters=parameters, seeds=self.seeds, plane=self.run_plane
        )

    @property
    def proposal_colours(self) -> dict[int, str]:
        """The colour of each contour that outlines a label of the table."""
        labels = self.document.table.labels
        return {n: labels[n].colour for n in self.document.outlining.held if n in labels}

    def follow_table(self, earlier: LabelTable) -> None:
        """Keep pointing at the same label, or at none, after the table has changed."""
        numbers = {label.key: number for number, label in self.document.table.labels.items()}
        active = earlier.labels.get(self.active_label)
        self.active_label = numbers.get(active.key, 0) if active else 0

    def resume_after(self, earlier: "SegmentState") -> None:
        """A saved case goes on with the choices that were made in the last one."""
        self.finder, self.active_label = self.finder or earlier.finder, earlier.active_label

    def choose(self, **choices: Any) -> None:
        """Set options of the plan, or fields of the state."""
        options = {name: choices.pop(name) for name in choices.keys() & {"method", *OPTIONS}}
        self.base_plan = replace(self.base_plan, **options)
        for name, value in choices.items():
            getattr(self, name)  # a misspelt name is an error
            setattr(self, name, value)

    def carry_range(self, method: str) -> None:
        """A range of values is about the image, so the next level set takes it over."""
        if {self.method, method} <= {*LEVEL_SETS}:
            ours, theirs = (self.settings.get(each, {}) for each in (self.method, method))
            if ours.get("threshold") != theirs.get("threshold"):
                self.settings[method] = theirs | {name: ours.get(name) for name in _SPEED_IMAGE}

    @property
    def brush_limit(self) -> Threshold | None:
        return self.threshold if self.limit_brush else None

    def fit_to_image(self, is_rescaled: bool = False) -> None:
        """After an edit gave the document another image on the same grid.

        If it `is_rescaled`, as colours are to densities, no range of the earlier values holds.
        """
        count = self.image.channel_count
        kept = tuple(n for n in self.channels or () if n < count)
        display = refitted_display(self.display, self.image)
        display = automatic_display(self.image) if is_rescaled else display
        self.choose(classifier=None, channels=kept or None, display=display)
        if self.threshold is not None and (is_rescaled or self.threshold.channel >= count):
            self.threshold, self.limit_brush = None, False

    def resize_finder(self, old: Size, new: Size) -> None:
        """It knows its objects' sizes by the pixel size that it was taught under."""
        if self.finder and new[0] and (self.finder.spacing, self.finder.unit) == old:
            self.finder = replace(self.finder, spacing=new[0], unit=new[1])

    def followed_by(self, document: Document) -> "SegmentState":
        """The state for the next image: the set-up carries over, as far as it suits."""
        earlier, image = self.image, document.image
        is_renamed = (
            earlier.source.has_renamed_channels and image.channel_count == earlier.channel_count
        )
        is_alike = is_renamed or image.channel_names == earlier.channel_names
        channels = self.channels if is_alike else None
        # A range of values means the same only in a unit such as HU.
        at = self.threshold.channel if self.threshold else 0
        is_same_scale = is_alike and "" != earlier.unit_of(at) == image.unit_of(at)
        # Parameters that suit a retina would go unseen in a CT scan, and spoil it.
        kinds = {(i.unit_of(at), i.pixels.dtype, i.ndim) for i in (earlier, image) if is_alike}
        settings = deepcopy(self.settings) if len(kinds) == 1 else {}
        measured = {(i.channel_names, i.ndim, i.frames, not i.spacing) for i in (earlier, image)}
        # Nuclei in a picture are examples for a film's frames too, but not for a volume.
        has_like_objects = len({i.ndim - i.frames for i in (earlier, image)}) == 1
        return SegmentState(
            document,
            carried_display(earlier, self.display, image),
            replace(self.base_plan, channels=channels, classifier=None),
            settings,
            threshold=self.threshold if is_same_scale else None,
            limit_brush=self.limit_brush and is_same_scale,
            slice_only=self.slice_only if image.frames == earlier.frames else image.frames,
            finder=self.finder if has_like_objects else None,
            analysis=self.analysis if len(measured) == 1 else Analysis(),
            **{name: getattr(self, name) for name, how in PARTS.items() if how["carried"]},
        )

    def to_tree(self) -> dict[str, Any]:
        """Plain JSON with arrays for leaves. Later edits leave it as it is."""
        outlining = self.document.outlining
        plan = replace(self.base_plan, seeds=self.seeds, plane=outlining.plane, segmenter=None)
        parts = {name: getattr(self, name) for name in PARTS}
        return {
            "document": document_to_tree(self.document),
            **{k: v for k, v in plan.to_json(keep_arrays=True).items() if k != "parameters"},
            "outlining": {
                "layer": outlining.layer,
                "is_written": outlining.is_written,
                "step": outlining.step,
                "held": [held_to_tree(label, held) for label, held in outlining.held.items()],
                "rivals": [held_to_tree(label, held) for label, held in outlining.rivals.items()],
            },
            "settings": {method: dict(values) for method, values in self.settings.items()},
            "slice_only": self.slice_only,
            "display": self.display.to_json(),
            **{k: None if v is None else PARTS[k]["write"](v) for k, v in parts.items()},
        }

    @staticmethod
    def from_tree(stored: Mapping[str, Any]) -> "SegmentState":
        """Every key but the document or picture may be left out."""
        try:
            document = _read_document(stored)
            image, document.outlining = document.image, _read_outlining(stored, document)
            settings = {name: dict(values) for name, values in stored.get("settings", {}).items()}
            plan = _read_plan(stored, image)
        except InputError:
            raise
        except DAMAGE:
            raise InputError("The stored seeds, method or channels are damaged.") from None
        shown = stored.get("display")
        display = automatic_display(image) if shown is None else Display.from_json(shown, image)
        if image.channel_names == STAINS and not display.by_hand:
            # Earlier projects hold the levels of the colour picture, which show densities as black.
            display = replace(display, levels=automatic_display(image).levels)
        slice_only = bool(stored.get("slice_only", image.frames))
        run_plane = document.outlining.plane if slice_only else Plane()
        state = SegmentState(document, display, plan, settings, run_plane, slice_only)
        for name, how in PARTS.items():
            try:
                if stored.get(name) is not None:
                    setattr(state, name, how["read"](stored[name], image))
            except DAMAGE:
                state.damage += (f'The stored "{name}" is damaged, and was left out.',)
        return state


PARTS = {each.name: each.metadata for each in fields(SegmentState) if each.metadata}


def _read_document(stored: Mapping[str, Any]) -> Document:
    if "picture" in stored:
        from core.lesson_images import picture

        return Document(picture(stored["picture"]))
    return document_from_tree(stored["document"])


def _read_plan(stored: Mapping[str, Any], image: Image) -> SegmentationPlan:
    named = [name for name in OPTIONS.keys() - {"plane"} if stored.get(name) not in (None, [])]
    options = {name: OPTIONS[name].metadata["read"](stored[name]) for name in named}
    plan = SegmentationPlan(stored.get("method", DEFAULT_METHOD), **options)
    if plan.method not in METHODS or max(plan.channels or [0]) >= image.channel_count:
        raise ValueError
    return plan


def _read_outlining(stored: Mapping[str, Any], document: Document) -> Outlining:
    entries = stored.get("seeds", [])
    if any(isinstance(entry.get("mask"), str) for entry in entries):
        raise InputError("A stored mask seed must hold its pixels, not the name of a file.")
    plane = Plane()
    if stored.get("plane") is not None and document.image.ndim == 3:
        axis, index = map(int, stored["plane"])
        plane = Plane(range(3)[axis], range(document.image.shape[axis])[index])
    seeds = read_seeds(entries, document.image)
    if (run := stored.get("outlining")) is not None:
        held = dict(held_from_tree(entry, document.image) for entry in run["held"])
        if held.keys() != {seed.label for seed in seeds} - {0}:
            raise ValueError
        layer, step = read_layer(run["layer"]), run["step"] and max(int(run["step"]), 0)
        rivals = dict(held_from_tree(entry, document.image) for entry in run.get("rivals", ()))
        return Outlining(seeds, plane, layer, held, rivals, bool(run["is_written"]), step)
    # In a lesson, and up to version 2 of projects, the seeds have made no objects yet.
    proposed = {seed.label for seed in seeds if seed.mask is not None and not seed.refine}
    targets = {
        int(group): int(number)
        for group, number in stored.get("targets", ())
        if number in document.table.labels or (group in proposed and 0 < number <= MAX_OBJECTS)
    }
    replacing = document.objects.keys() & set(stored.get("replacing", ()))
    return with_groups(document, Outlining(seeds, plane), targets, replacing)
