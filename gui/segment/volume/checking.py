"""Pointing to the slice that is least sure, and letting an object follow a slice put right."""

from dataclasses import replace
from typing import Any

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QPushButton

from core.document.document import Change, Document
from core.document.gestures import settled_slices, slice_gesture
from core.document.objects import ObjectInfo
from core.errors import InputError, Progress
from core.imaging.boxes import Patch, Plane, union
from gui.running.worker import RunFrame
from gui.segment.drawing import draw_lines
from gui.segment.host import ToolHost
from gui.segment.view import SliceView
from gui.segment.volume.editing import edit_in_background
from gui.widgets import colours

_FIX_HINT = "Put this slice right with clicks, a box or an exact outline, and the volume follows."


class SliceChecking:
    def __init__(self, workspace: ToolHost) -> None:
        self._workspace, self._session, self._canvas = (
            workspace,
            workspace.session,
            workspace.canvas,
        )
        self.suggested: Plane | None = None
        self._asked: tuple[int, int, int] | None = None
        tip = "Show the slice in which the outline is most likely to be wrong"
        self._go = workspace.add_action(
            "Objects/Slices",
            "Go to the least sure slice",
            self.go,
            section=60,
            shortcut="J",
            tip=tip,
        )
        self.button = QPushButton()
        self.button.setToolTip(f"{tip} (J)")
        self.button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.button.clicked.connect(self.go)
        self._shown = workspace.add_options(self.button)
        self._canvas.layers.append(self._paint)
        workspace.player.frame_changed.connect(self._note_frame)
        self._session.seeds_changed.connect(lambda: self.suggest(None))
        self._session.edited.connect(self._note_edit)
        self.suggest(None)

    def suggest(self, plane: Plane | None) -> None:
        self.suggested, image = plane, self._session.image
        self._go.setEnabled(image.ndim == 3 and not image.frames)
        self._shown.setVisible(plane is not None)
        if plane is not None:
            self.button.setText(f"Check {self._name(plane)}")
        self._canvas.redraw()

    def go(self) -> None:
        if self.suggested is not None:
            self._show(self.suggested)
        elif not self._session.seeds:
            self._find_least_sure()

    def follow(self, label: int) -> None:
        """The slice on the screen is right. A finished object comes to agree with it."""
        plane, info = self._canvas.active.plane, self._session.document.objects[label]
        planes = list(dict.fromkeys([*settled_slices(info.gestures), plane]))
        self.complete("Follow slice", [label], planes, [plane])

    def complete(
        self, title: str, labels: list[int], planes: list[Plane], fixed: list[Plane] | None = None
    ) -> None:
        """Make the first of these objects the whole that their outlines in `planes` belong to."""
        session, label = self._session, labels[0]
        plan, image, uncertain = session.plan, session.image, list[Plane | None]()

        def work(document: Document, progress: Progress) -> tuple[dict[int, Patch], str]:
            from core.segmentation.completion import completed
            from core.segmentation.honouring import honoured

            mask, others = (
                union([document.mask_of(n) for n in labels]),
                document.obstacles(document.objects[label].layer, labels),
            )
            found = completed(plan.problem(image, others), mask, planes, fixed)
            uncertain.append(found.uncertain)
            hint = "J shows the slice that is least sure. Put it right, and press I."
            earlier = [gesture for n in labels for gesture in document.objects[n].gestures]
            whole = honoured(found.mask, mask, earlier, [], image)
            return dict.fromkeys(labels, Patch.empty(3)) | {label: whole}, hint

        def remembered(document: Document) -> dict[int, ObjectInfo]:
            info = document.objects[label]
            new = [plane for plane in planes if plane not in settled_slices(info.gestures)]
            return {label: replace(info, gestures=(*info.gestures, *map(slice_gesture, new)))}

        def then() -> None:
            session.select([label])
            self.suggest(uncertain[0])

        edit_in_background(self._workspace, title, "Completing the object", work, then, remembered)

    def _find_least_sure(self) -> None:
        session, objects = self._session, self._session.document.objects
        labels = list(session.selected or objects)
        if len(labels) != 1:
            self._workspace.report(InputError("Select the one object that is to be checked."))
            return
        session.select(labels)
        label, plan, image = labels[0], session.plan, session.image
        checked = settled_slices(objects[label].gestures)

        def work(document: Document, progress: Progress) -> Plane | None:
            from core.segmentation.completion import slice_to_check

            return slice_to_check(plan.problem(image), document.mask_of(label), checked)

        def done(plane: Plane | None) -> None:
            self.suggest(plane)
            if plane is not None:
                self._show(plane)

        self._workspace.jobs.on_document("Checking the object", self._session, work, done)

    def _show(self, plane: Plane) -> None:
        point = np.array(self._canvas.crosshair)
        point[plane.axis] = plane.index
        self._canvas.activate(self._view_of(plane))
        self._canvas.go_to(point)
        self._workspace.set_hint(_FIX_HINT)

    def _note_edit(self, change: Change) -> None:
        if "outlining" not in change.attributes:
            self.suggest(None)

    def _note_frame(self, frame: RunFrame | None) -> None:
        solver: Any = frame and frame.solver
        if frame is None or not frame.finished or not solver.finds_depth:
            return
        moment = (frame.generation, frame.step, len(self._session.seeds))
        if solver.problem.image.ndim == 3 and moment != self._asked:
            self._asked, seeds = moment, self._session.seeds

            def deliver(plane: Plane | None) -> None:
                if self._session.seeds is seeds:
                    self.suggest(plane)

            self._workspace.player.ask(lambda run: solver.uncertain_slice(run.state), deliver)

    def _view_of(self, plane: Plane) -> SliceView:
        return next(view for view in self._canvas.views if view.plane.axis == plane.axis)

    def _name(self, plane: Plane) -> str:
        return f"{self._view_of(plane).orientation.title.lower()} {plane.index}"

    def _paint(self, painter: QPainter, view: SliceView) -> None:
        """A line across the other views, where the suggested slice cuts them."""
        if self.suggested is not None and view.plane.axis != self.suggested.axis:
            ends = np.array([(-0.5,) * 3, np.subtract(self._session.image.shape, 0.5)])
            ends[:, self.suggested.axis] = self.suggested.index
            line = view.to_screen(ends[:, view.plane.project(range(3))])
            draw_lines(painter, [line], colours.PURPLE, 1.0, dashed=True)
