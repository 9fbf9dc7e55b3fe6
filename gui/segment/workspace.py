"""The Segment workspace: the workbench, with its panels and features put on it."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from PySide6.QtCore import QTimer

from core.document.classes import DERIVED
from core.document.document import Change, Document
from core.document.relabelling import TABLE_EDIT
from core.formats.images.opening import open_image
from core.samples import SAMPLES, sample_path
from core.sessions.segment import SegmentState
from gui.segment.commands import Commands
from gui.segment.image_panel import ImagePanel
from gui.segment.pixel_size import ask_pixel_size
from gui.segment.seeds_panel import SeedsPanel
from gui.segment.view import Pointer
from gui.segment.workbench import Workbench
from gui.shell.shell import Shell
from gui.widgets.controls import scrolling, text_button

# Each of these modules has `install(workspace)`.
FEATURES = (
    "gui.segment.objects",
    "gui.segment.threshold",
    "gui.segment.viewing",
    "gui.segment.inspect",
    "gui.segment.comparison",
    "gui.segment.assist",
    "gui.segment.volume",
)
_RUN_HINT = "Click to add, right-click to take away. Enter: next object. Esc takes it back."


class SegmentWorkspace(Workbench):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.commands = Commands(self)
        self._add_panels()
        self._connect()
        self.features = {name: resolve_name(name).install(self) for name in FEATURES}
        self.tools["Box"].trigger()
        sample = sample_path(SAMPLES["Coins"])
        self.set_document(Document(open_image(sample)), sample.name)
        # The method loads once the window is up.
        QTimer.singleShot(0, self, self._load_first_method)

    def open_path(self, path: Path) -> None:
        if not self.files.open_labels(path):
            self.files.open(path)

    def sources(self) -> list[Path]:
        image = self.session.image
        others = self.case.study.files() if self.case else []
        return [*filter(None, [image.source.path]), *image.source.files, *others]

    def settle(self) -> None:
        self.session.settle()

    def snapshot(self) -> dict[str, Any]:
        return self.session.to_tree()

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.set_state(SegmentState.from_tree(snapshot), "")

    def _add_panels(self) -> None:
        commands = self.commands
        buttons = [commands.join, commands.reseed, commands.delete, commands.clear]
        self.seeds_panel = SeedsPanel(self.seeds, buttons)
        self.image_panel = ImagePanel(self.session, self.canvas, self._ask_pixel_size)
        for title, widget, icon, tip in (
            ("Method", scrolling(self.method_panel), "tune-variant", "The method's parameters"),
            (
                "Image",
                scrolling(self.image_panel),
                "contrast-box",
                "Contrast, channels, pixel size",
            ),
        ):
            self.add_panel(title, widget, "upper", icon=icon, tip=tip)
        self.add_page("Seeds", self.seeds_panel, "Method")
        column = self.method_panel.column
        column.insertWidget(column.count() - 1, self.seeds_panel.auto_start)
        self.add_plots(self.plots)
        self.method_panel.form.shown.connect(self.docks.fit)
        tip = "Leave this object as it is, so that a gesture begins another (Enter)"
        self.next_button = text_button("Next object", tip, commands.next_object.trigger)
        self.next_button.setProperty("role", "primary")
        self.transport.controls.addSpacing(4)
        self.transport.controls.addWidget(self.next_button)

    def _connect(self) -> None:
        session = self.session
        session.document_changed.connect(self._show_document)
        session.refused.connect(self.shell.report)
        session.edited.connect(self._note_edit)
        session.seeds_changed.connect(self._note_seeds)
        session.method_changed.connect(lambda: self._say_what_is_next() if session.seeds else None)
        session.moved_on.connect(self._note_moving_on)
        session.selection_changed.connect(self._enable_next)
        for signal in (session.method_changed, session.options_changed, session.parts_changed):
            signal.connect(lambda: self.touch(unsaved=False))
        self.shell.presenting_changed.connect(self.mouse.cancel)  # the picture has moved
        self.mouse.hovered.connect(self._show_position)

    def _load_first_method(self) -> None:
        if self.session.solver_class is None:
            self.session.set_method(self.session.method)

    def _show_document(self) -> None:
        self.canvas.show_document()
        self.image_panel.show_image()

    def _note_edit(self, change: Change) -> None:
        # A study stores its table and gates at once, and each case follows them when it is opened.
        is_stored = self.case is not None and change.title in (TABLE_EDIT, DERIVED)
        is_practice = self.session.is_practice and "outlining" in change.attributes
        self.touch(unsaved=not (is_stored or is_practice))
        if self.session.document.undoable[-1:] == [change] and "outlining" not in change.attributes:
            self.set_hint(self.mouse.tool.hint)  # the last message was about another edit

    def _note_seeds(self) -> None:
        self.panels["Method"].tabs.setTabEnabled(1, bool(self.session.seeds))
        self._enable_next()
        self.shell.banner.hide()
        self.touch(unsaved=False)
        self._say_what_is_next()

    def _say_what_is_next(self) -> None:
        outlining, hint = self.session.document.outlining, _RUN_HINT
        if outlining.layer != self.session.active_layer:
            hint = f"It is on layer {outlining.layer + 1}, and may overlap the others. {hint}"
        self.set_hint(hint if outlining.seeds else self.mouse.tool.hint)

    def _enable_next(self) -> None:
        self.next_button.setVisible(not self.session.is_practice)  # it would end a lesson's run
        self.next_button.setEnabled(bool(self.session.seeds or self.session.selected))

    def _note_moving_on(self, labels: list[int]) -> None:
        if labels:
            self.touch(unsaved=self.session.is_practice)
        hint = "Mark the next object, or select one to correct it. Ctrl+E exports them."
        if name := self.session.document.table.names.get(self.session.active_label):
            hint = f"The next outline adds to {name}. For another label, press its number first."
        self.set_hint(hint)

    def _ask_pixel_size(self) -> None:
        self.session.finish()
        ask_pixel_size(self, self.session.document)

    def _show_position(self, pointer: Pointer | None) -> None:
        image, text = self.session.image, ""
        point = () if pointer is None else tuple(int(at) for at in np.round(pointer.point))
        if len(point) == image.ndim and all(
            0 <= a < n for a, n in zip(point, image.shape, strict=True)
        ):
            places = [f"{n} {at}" for n, at in zip("zyx"[-image.ndim :], point, strict=True)]
            places[0] = f"frame {point[0] + 1}" if image.frames else places[0]
            names = image.channel_names if image.channels else ("value",)
            values = (
                f"{names[n]}: {image.by_channel[point][n]:.5g} {image.unit_of(n)}".rstrip()
                for n in self.canvas.display.shown[:4]
            )
            text = f"{', '.join(places)}   {', '.join(values)}"
            document = self.session.document
            names = tuple(document.objects[n].name[:30] for n in document.objects_at(point)[:3])
            text = f"{text}   {' in '.join(names)}".rstrip()
        self.shell.position.setText(text)
