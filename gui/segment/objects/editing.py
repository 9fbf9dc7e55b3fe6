"""The commands that correct the selected objects."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from core.document.classes import set_classes
from core.document.combining import moved
from core.document.document import Change, Document
from core.errors import Progress
from core.imaging.boxes import Plane
from gui.running.parameter_form import NumberBox
from gui.segment.objects.combining import CombineDialog
from gui.segment.objects.tools import Brush, Eraser, Knife, Lasso, SmoothingBrush, load_edits
from gui.segment.workbench import Workbench
from gui.widgets.controls import plain_label, plain_tip, row_of


class Editing:
    def __init__(self, workspace: Workbench) -> None:
        self.workspace, self.session = workspace, workspace.session
        self.radius, self.distance = NumberBox(0.5, 500), NumberBox(0.5, 200)
        for box, value, tip in (
            (self.radius, 4, "The radius of the brushes and the eraser. [ and ] change it."),
            (self.distance, 2, "How far Grow, Shrink and Smooth reach."),
        ):
            box.set_number(value)
            box.setSuffix(" px")
            box.setToolTip(plain_tip(tip))
        self.radius_row = row_of(plain_label("Radius"), self.radius)
        for tool, title, icon, key in (
            (Brush, "Brush", "brush", "D"),
            (Eraser, "Eraser", "eraser", "R"),
            (Lasso, "Lasso", "selection-drag", "Y"),
            (SmoothingBrush, "Smoothing brush", "iron-outline", "Shift+Y"),
        ):
            workspace.add_tool(
                tool(workspace, self.radius, self.radius_row), title, icon, key, "Brush"
            )
        workspace.add_tool(Knife(workspace), "Cut", "content-cut", "K", "Brush")
        for text, key, factor in (("Smaller brush", "[", 1 / 1.4), ("Larger brush", "]", 1.4)):
            resize = partial(self._resize_brush, factor)
            workspace.add_action("Tools", text, resize, shortcut=key, section=31)
        self._add_commands()
        workspace.delete_requested.connect(partial(self._absorb, "delete"))
        self.session.selection_changed.connect(self._enable)
        self.session.document_changed.connect(self._enable)
        self._enable()

    @property
    def plane(self) -> Plane:
        return self.workspace.canvas.active.plane if self.session.slice_only else Plane()

    def set_class(self, labels: Any, name: str) -> None:
        self.session.settle()
        classes = dict.fromkeys(labels, name)
        self.workspace.commit(set_classes(self.session.document, classes))

    def _add_commands(self) -> None:
        commands = (
            ("Fill holes", partial(self._reshape, "fill_holes"), "format-color-fill", "Shift+F"),
            ("Smooth", partial(self._reshape, "smooth", 1), "blur", "Shift+S"),
            ("Grow", partial(self._reshape, "grow", 1), "arrow-expand-all", "Shift+G"),
            ("Shrink", partial(self._reshape, "grow", -1), "arrow-collapse-all", "Shift+H"),
            (
                "Keep largest piece",
                partial(self._by_piece, "keep_largest"),
                "circle-slice-8",
                "Shift+B",
            ),
            ("Split into pieces", partial(self._by_piece, "split"), "dots-triangle", "Shift+K"),
            ("Fill holes in each slice", self._fill_slices, "layers-outline", "Shift+D"),
            ("Move to the active layer", self._move, "layers-plus", ""),
            ("Merge", partial(self._absorb, "merge"), "call-merge", "M"),
            ("Combine…", self._combine, "set-left", "Shift+C"),
            ("Evolve again", self._evolve_again, "refresh", "Shift+E"),
        )
        add = partial(self.workspace.add_action, "Objects", section=10)
        self.actions = {
            text: add(text, slot, icon=icon, shortcut=keys) for text, slot, icon, keys in commands
        }
        session = self.session
        add("Select all", lambda: session.select(session.document.objects), shortcut="Ctrl+A")

    def _absorb(self, name: str) -> None:
        edit = getattr(load_edits(), name)
        self._apply(lambda document, labels, _: edit(document, labels))

    def _reshape(self, name: str, sign: int = 0) -> None:
        edit = getattr(load_edits(), name)
        how = (sign * self.distance.value(), self.plane) if sign else (self.plane,)
        self._apply(lambda document, labels, progress: edit(document, labels, *how, progress))

    def _by_piece(self, name: str) -> None:
        edit, plane = getattr(import_module("core.document.pieces"), name), self.plane
        self._apply(lambda document, labels, progress: edit(document, labels, plane, progress))

    def _fill_slices(self) -> None:
        fill, axis = load_edits().fill_slices, self.workspace.canvas.active.plane.axis
        self._apply(lambda document, labels, progress: fill(document, labels, axis, progress))

    def _combine(self) -> None:
        self.dialog = CombineDialog(self.workspace)
        self.dialog.open()

    def _move(self) -> None:
        layer = self.session.active_layer
        self._apply(lambda document, labels, _: moved(document, labels, layer))

    def _apply(self, describe: Callable[[Document, list[int], Progress], Change]) -> None:
        self.session.settle()
        if labels := self._editable():
            self.workspace.jobs.on_document(
                "Editing",
                self.session,
                lambda document, progress: describe(document, labels, progress),
                lambda change: self.workspace.commit(change, f"{change.title} changed nothing."),
                pixels=self.session.document.extent(labels) + 3000 * len(labels),
            )

    def _editable(self) -> list[int]:
        labels = self.session.document.editable(self.session.selected)
        if self.session.selected and not labels:
            self.workspace.set_hint("What is selected is locked or hidden, and stays as it is.")
        return labels

    def _evolve_again(self) -> None:
        if labels := self._editable():
            self.session.evolve_again(labels, self.workspace.canvas.active.plane)

    def _resize_brush(self, factor: float) -> None:
        self.radius.setValue(round(self.radius.value() * factor, 1))
        self.workspace.canvas.redraw()

    def _enable(self) -> None:
        for text, action in self.actions.items():
            action.setEnabled(len(self.session.selected) > (text == "Merge"))
        self.actions["Fill holes in each slice"].setVisible(self.session.image.ndim == 3)
