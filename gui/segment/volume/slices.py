"""The commands that carry an outline through slices, and that fill the slices between outlines."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from core.document.document import Document
from core.errors import InputError, Progress, counted, share_of
from core.imaging.boxes import Patch, Plane, Region, shape_of, union
from gui.segment.host import ObjectHost
from gui.segment.volume.checking import SliceChecking
from gui.segment.volume.editing import edit_in_background

_ALL = 2**31
# The title of each command, how far it goes each way, and its key.
_CARRIES = (
    ("Carry through the slices", (-_ALL, _ALL), "Ctrl+T"),
    ("Carry forwards", (_ALL,), ""),
    ("Carry backwards", (-_ALL,), ""),
    ("Carry to the next slice", (1,), "Ctrl+PgUp"),
    ("Carry to the previous slice", (-1,), "Ctrl+PgDown"),
)
_CARRY_TIP = "Run the method from this outline in the next slice, and so on until the object ends"
_FILL_TIP = "Make one object of outlines on a few slices, and fill the slices between"
_COMPLETE_TIP = "Make the whole object from its outlines on a few slices, in any of the views"


class SliceCommands:
    def __init__(self, workspace: ObjectHost, checking: SliceChecking) -> None:
        self._checking = checking
        self._workspace, self._session = workspace, workspace.session
        self._newest: list[int] = []
        self._actions = [
            self._add(title, partial(self._carry, reach), 60, shortcut=key, tip=_CARRY_TIP)
            for title, reach, key in _CARRIES
        ]
        refine = {"tip": f"{_FILL_TIP}, following the image"}
        self._actions += [
            self._add(
                "Complete from outlines", self._complete, 61, shortcut="I", tip=_COMPLETE_TIP
            ),
            self._add("Interpolate and refine", partial(self._fill, True), 61, **refine),
            self._add("Interpolate only", partial(self._fill, False), 61, tip=_FILL_TIP),
        ]
        self._session.document_changed.connect(self._show_state)
        self._session.moved_on.connect(lambda labels: setattr(self, "_newest", labels))

    def _add(self, title: str, command: Callable[[], None], section: int, **look: Any) -> Any:
        slot = partial(self._run, command)
        return self._workspace.add_action("Tools/Slices", title, slot, section=section, **look)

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

    def _carry(self, reach: tuple[int, ...]) -> None:
        session, canvas = self._session, self._workspace.canvas
        plane, image, plan = canvas.active.plane, session.image, session.plan
        labels = self._outlined_in(plane)
        axis = plane.axis or 0
        ends = tuple(min(max(plane.index + far, 0), image.shape[axis] - 1) for far in reach)
        method, settings = session.method, dict(session.settings.get(session.method, {}))
        probability, word = session.probability, "frame" if image.frames else "slice"
        stops: list[tuple[int, str]] = []

        def work(document: Document, progress: Progress) -> tuple[dict[int, Patch], str]:
            from core.segmentation.propagation import SlicePropagator

            chosen = plan.seen(image)
            propagators = {
                n: SlicePropagator(chosen, method, settings, document.layer(n), probability)
                for n in document.by_layer(labels)
            }
            masks = {}
            for done, label in enumerate(labels):
                watch = share_of(progress, done, len(labels))
                mask, propagator = (
                    document.mask_of(label),
                    propagators[document.objects[label].layer],
                )
                carried = propagator.propagate(mask, plane, ends, watch)
                masks[label], stops[:] = union([mask, carried.mask]), carried.stops
            said = " and ".join(
                f"{word} {n + image.frames}" + f" ({why})" * bool(why) for n, why in stops
            )
            hint = f"Carried to {said}." if len(labels) == 1 else f"Carried {len(labels)} objects."
            return masks, hint

        def follow() -> None:
            if len(reach) == 1:
                point = np.array(canvas.crosshair)
                point[axis] = stops[0][0]
                canvas.go_to(point)

        edit_in_background(self._workspace, "Carry", "Carrying the outline", work, follow)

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
        """A film, or an object with more than lone outlines, has only its gaps filled."""
        session, objects = self._session, self._session.document.objects
        flat = {n: plane for n, info in objects.items() if (plane := _plane_of(info.region))}
        labels = sorted(session.selected or (objects if len(objects) == 1 else ()))
        if len(labels) < 2 and set(labels) <= flat.keys() and len(set(flat.values())) == len(flat):
            labels = sorted(flat)
        if session.image.frames or not self._unlocked(labels):
            self._fill(True)
            return

        def work(document: Document, progress: Progress) -> list[Plane]:
            from core.segmentation.completion import outlined_planes

            return outlined_planes(union([document.mask_of(label) for label in labels]))

        def done(planes: list[Plane]) -> None:
            if planes:
                self._checking.complete("Complete", labels, planes)
            else:
                self._run(partial(self._fill, True))

        self._workspace.jobs.on_document("Finding the outlines", session, work, done)

    def _fill(self, refine: bool) -> None:
        session, document = self._session, self._session.document
        image, channels = session.image, session.channels
        selected, axis = sorted(session.selected), self._workspace.canvas.active.plane.axis or 0
        # One outline cannot be what is meant, as when the last to be outlined is still selected.
        outlines = self._lone_outlines(axis)
        labels = outlines if set(selected) <= set(outlines) and len(selected) < 2 else selected
        if not labels and len(document.objects) == 1:
            labels = list(document.objects)
        if not labels:
            raise InputError("Outline the object on a few slices, and select those outlines.")
        self._unlocked(labels)

        def work(document: Document, progress: Progress) -> tuple[dict[int, Patch], str]:
            from core.segmentation.gaps import gaps_to_fill
            from core.segmentation.interpolation import filled

            def joined() -> tuple[Patch, Any]:
                mask = union([document.mask_of(label) for label in labels])
                return mask, gaps_to_fill(image, {labels[0]: mask})[labels[0]]

            try:
                mask, gaps = joined()
            except InputError:
                # What is selected may be a finished object, left from earlier work.
                waiting = document.editable(outlines)
                if len(waiting) < 2 or len(set(waiting) & set(labels)) > 1:
                    raise
                labels[:] = waiting
                mask, gaps = joined()
            whole = filled(image.with_channels(channels), mask, gaps, refine, progress)
            hint = f"Filled {counted(gaps.count, 'slice')} between the outlines."
            return dict.fromkeys(labels, Patch.empty(3)) | {labels[0]: union([mask, whole])}, hint

        def select() -> None:
            session.select(labels[:1])

        edit_in_background(self._workspace, "Interpolate", "Interpolating", work, select)

    def _lone_outlines(self, axis: int) -> list[int]:
        """The objects that are one slice thick, if no two of them share a slice."""
        spans = {n: info.region[axis] for n, info in self._session.document.objects.items()}
        slices = {n: span.start for n, span in spans.items() if span.stop - span.start == 1}
        return sorted(slices) if len(set(slices.values())) == len(slices) else []

    def _unlocked(self, labels: list[int]) -> list[int]:
        for label in labels:
            if (info := self._session.document.objects[label]).locked:
                raise InputError(f"{info.name} is locked. Unlock it first.")
        return labels


def _plane_of(region: Region) -> Plane | None:
    shape = shape_of(region)
    return Plane(shape.index(1), region[shape.index(1)].start) if shape.count(1) == 1 else None
