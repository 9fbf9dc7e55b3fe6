"""The commands that carry an outline through slices, and that make a whole of its outlines."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtGui import QAction

from core.document.document import Document
from core.document.gestures import BRUSH
from core.document.objects import ObjectInfo
from core.errors import InputError, Progress, counted, share_of
from core.imaging.boxes import Patch, Plane, Region, shape_of, union
from gui.segment.host import ObjectHost
from gui.segment.volume.checking import SliceChecking
from gui.segment.volume.editing import edit_in_background

if TYPE_CHECKING:
    from core.segmentation.gaps import Gaps

_CARRY_TIP = "Run the method from this outline in the slices on each side, until the object ends"
_COMPLETE_TIP = (
    "Make the whole object from its outlines on a few slices. "
    "A finished object follows the slice that you have put right"
)


class SliceCommands:
    def __init__(self, workspace: ObjectHost, checking: SliceChecking) -> None:
        self._checking = checking
        self._workspace, self._session = workspace, workspace.session
        self._newest: list[int] = []
        self._actions = [
            self._add("Complete the object", self._complete, "I; Ctrl+I", _COMPLETE_TIP),
            self._add("Carry through the slices", self._carry, "Ctrl+T", _CARRY_TIP),
        ]
        self._session.document_changed.connect(self._show_state)
        self._session.moved_on.connect(lambda labels: setattr(self, "_newest", labels))

    def _add(self, title: str, command: Callable[[], None], keys: str, tip: str) -> QAction:
        slot = partial(self._run, command)
        return self._workspace.add_action(
            "Objects/Slices", title, slot, section=60, shortcut=keys, tip=tip
        )

    def _show_state(self) -> None:
        self._newest = []
        for action in self._actions:
            action.setEnabled(self._session.image.ndim == 3)

    def _run(self, command: Callable[[], None]) -> None:
        self._session.finish()
        try:
            command()
        except InputError as refusal:
            self._workspace.shell.report(refusal)

    def _carry(self) -> None:
        session, plane = self._session, self._workspace.canvas.active.plane
        image, plan, labels = session.image, session.plan, self._outlined_in(plane)
        probability = session.probability
        ends, word = (0, image.shape[plane.axis or 0] - 1), "frame" if image.frames else "slice"

        def work(document: Document, progress: Progress) -> tuple[dict[int, Patch], str]:
            from core.segmentation.propagation import SlicePropagator

            problem, masks = replace(plan.problem(image), probability=probability), {}
            for done, label in enumerate(labels):
                others = document.layer(document.objects[label].layer)
                propagator = SlicePropagator(
                    replace(problem, excluded=others), plan.method, plan.parameters
                )
                watch = share_of(progress, done, len(labels))
                carried = propagator.propagate(document.mask_of(label), plane, ends, watch)
                masks[label] = carried.mask
            said = " and ".join(
                f"{word} {n + image.frames}" + f" ({why})" * bool(why) for n, why in carried.stops
            )
            hint = f"Carried to {said}." if len(labels) == 1 else f"Carried {len(labels)} objects."
            return masks, hint

        edit_in_background(self._workspace, "Carry", "Carrying the outline", work)

    def _outlined_in(self, plane: Plane) -> list[int]:
        """The objects to carry: those selected, or just outlined, or else the slice's only one."""
        document = self._session.document
        present = set(np.unique([plane.cut(layer) for layer in document.layers]).tolist()) - {0}
        if not present:
            raise InputError("Outline the object in this slice first.")
        labels = present & self._session.selected or present & set(self._newest)
        if not labels and len(present) > 1:
            raise InputError("Select the objects in this slice that are to be carried.")
        return self._unlocked(sorted(labels or present))

    def _complete(self) -> None:
        """Lone outlines become a whole, gaps are filled, and a finished object follows a slice."""
        session, labels = self._session, self._unlocked(self._to_complete())
        image, plane = session.image, self._workspace.canvas.active.plane

        def work(document: Document, progress: Progress) -> Callable[[], None]:
            from core.segmentation.completion import outlined_planes
            from core.segmentation.gaps import gaps_to_fill

            mask = union([document.mask_of(label) for label in labels])
            if not image.frames and (planes := outlined_planes(mask)):
                return partial(self._checking.complete, "Complete", labels, planes)
            follow = partial(self._checking.follow, labels[0])
            can_follow = len(labels) == 1 and not image.frames
            if can_follow and _was_erased_in(document.objects[labels[0]], plane):
                return follow  # and does not fill the gap that the eraser has made
            try:
                return partial(self._fill, labels, gaps_to_fill(image, {1: mask})[1])
            except InputError:
                if can_follow:
                    return follow
                raise

        self._workspace.jobs.on_document("Finding the outlines", session, work, lambda go: go())

    def _to_complete(self) -> list[int]:
        """Those selected. One lone outline stands for all, as the last drawn is still selected."""
        objects = self._session.document.objects
        flat = {n: plane for n, info in objects.items() if (plane := _plane_of(info.region))}
        labels = sorted(self._session.selected or (objects if len(objects) == 1 else ()))
        if len(labels) < 2 and set(labels) <= flat.keys() and len(set(flat.values())) == len(flat):
            labels = sorted(flat)
        if not labels:
            raise InputError("Outline the object on a few slices, and select those outlines.")
        return labels

    def _fill(self, labels: list[int], gaps: "Gaps") -> None:
        session = self._session
        image = session.image.with_channels(session.channels)

        def work(document: Document, progress: Progress) -> tuple[dict[int, Patch], str]:
            from core.segmentation.interpolation import filled

            mask = union([document.mask_of(label) for label in labels])
            whole = union([mask, filled(image, mask, gaps, True, progress)])
            hint = f"Filled {counted(gaps.count, 'slice')} between the outlines."
            return dict.fromkeys(labels, Patch.empty(3)) | {labels[0]: whole}, hint

        def select() -> None:
            session.select(labels[:1])

        edit_in_background(self._workspace, "Interpolate", "Interpolating", work, select)

    def _unlocked(self, labels: list[int]) -> list[int]:
        for label in labels:
            if (info := self._session.document.objects[label]).locked:
                raise InputError(f"{info.name} is locked. Unlock it first.")
        return labels


def _plane_of(region: Region) -> Plane | None:
    shape = shape_of(region)
    return Plane(shape.index(1), region[shape.index(1)].start) if shape.count(1) == 1 else None


def _was_erased_in(info: ObjectInfo, plane: Plane) -> bool:
    return any(g.kind == BRUSH and not g.label and g.plane == plane for g in info.gestures[-1:])
