"""Exporting and copying figures, and recording a run as an animation."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import (
    QApplication,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QProgressDialog,
    QSpinBox,
    QWidget,
)

from core.errors import InputError, Progress
from core.formats.files import replacing
from gui.shell import exports
from gui.shell.host import Host
from gui.shell.menu_plan import EXPORT
from gui.widgets.controls import check_box, plain_label
from gui.widgets.equation import EquationView
from gui.widgets.figure import Figure

Views = Callable[[], dict[str, QWidget]]  # what is on the screen, by name

_STILLS = {"PNG": [".png"], "SVG": [".svg"], "PDF": [".pdf"]}
_ANIMATIONS = {"GIF": [".gif"], "WebP": [".webp"]}
_MAX_FRAMES = 60
_PREVIEW = (520, 330)


class FigureCommands:
    def __init__(self, host: Host, views: Views) -> None:
        self._host, self._views = host, views
        self.dialog: FigureDialog | None = None
        look: dict[str, Any] = {"icon": "image-outline", "shortcut": "Ctrl+Shift+F", "section": 44}
        tip = "Save or copy views and plots as PNG, SVG or PDF"
        host.add_action(EXPORT, "Figure…", lambda: self._ask(False), tip=tip, **look)
        tip = "Save the run, as the views show it, as a GIF or WebP"
        animate = host.add_action(
            EXPORT, "Animation…", lambda: self._ask(True), tip=tip, section=44
        )
        look = {"icon": "content-copy", "shortcut": "Ctrl+Shift+C", "section": 80}
        host.add_action("Edit", "Copy figure", self._copy_all, **look)
        history = host.add_action(EXPORT, "Run history as a table…", self._history, section=45)
        for action in (animate, history):
            action.setEnabled(False)
            host.player.frame_changed.connect(lambda frame, a=action: a.setEnabled(bool(frame)))

    def _ask(self, animated: bool) -> None:
        self.dialog = FigureDialog(self._host, self._views(), animated)
        self.dialog.open()

    def _copy_all(self) -> None:
        figure = Figure(list(self._views().values()))
        _copy(self._host, figure.image(2 * figure.size.width()))

    def _history(self) -> None:
        if frame := self._host.player.frame:
            exports.export_table(self._host, "history", lambda _: frame.history.table())


class FigureDialog(QDialog):
    def __init__(self, host: Host, views: dict[str, QWidget], animated: bool) -> None:
        super().__init__(host.window())
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Export an animation" if animated else "Export a figure")
        self._host, self._views, self._animated = host, views, animated
        self._kinds = _ANIMATIONS if animated else _STILLS
        self.ticks = {name: check_box(name.replace("&", "&&"), checked=True) for name in views}
        self.kind = QComboBox()
        self.kind.addItems(list(self._kinds))
        self.pixels = QSpinBox(minimum=200, maximum=1920 if animated else 8000, suffix=" px")
        self.pixels.setSingleStep(100)
        self.pixels.setValue(1000 if animated else 1920)
        self._size = plain_label()
        self._preview = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        self._preview.setFixedSize(*_PREVIEW)
        choices = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(choices.Save | choices.Cancel)
        self.save = buttons.button(choices.Save)
        self.copy = buttons.addButton("Copy", QDialogButtonBox.ButtonRole.ActionRole)
        self.copy.setVisible(not animated)
        form = QFormLayout()
        for at, tick in enumerate(self.ticks.values()):
            form.addRow(" " if at else "Include", tick)
            tick.toggled.connect(self._show_choice)
        for label, widget in (("Format", self.kind), ("Width", self.pixels), (" ", self._size)):
            form.addRow(label, widget)
        form.addRow(buttons)
        layout = QHBoxLayout(self)
        layout.addWidget(self._preview)
        layout.addLayout(form)
        self.kind.currentIndexChanged.connect(self._show_size)
        self.pixels.valueChanged.connect(self._show_size)
        self.copy.clicked.connect(self._copy)
        buttons.accepted.connect(self._save)
        buttons.rejected.connect(self.reject)
        self._show_choice()

    @property
    def chosen(self) -> list[QWidget]:
        return [self._views[name] for name, tick in self.ticks.items() if tick.isChecked()]

    def _show_choice(self) -> None:
        for button in (self.save, self.copy):
            button.setEnabled(bool(self.chosen))
        figure, ratio = Figure(self.chosen), self.devicePixelRatioF()
        fitted = figure.size.scaled(*_PREVIEW, Qt.AspectRatioMode.KeepAspectRatio)
        preview = QPixmap.fromImage(figure.image(round(fitted.width() * ratio)))
        preview.setDevicePixelRatio(ratio)
        self._preview.setPixmap(preview)
        self._show_size()

    def _show_size(self) -> None:
        size, width = Figure(self.chosen).size, self.pixels.value()
        has_pixels = self.kind.currentText() not in ("SVG", "PDF")
        self.pixels.setEnabled(has_pixels)
        height = round(width * size.height() / size.width())
        self._size.setText(f"{width:,} × {height:,} pixels" if has_pixels else "Scales to any size")

    def _copy(self) -> None:
        _copy(self._host, Figure(self.chosen).image(self.pixels.value()))
        self.accept()

    def _save(self) -> None:
        host, views, width, kind = self._host, self.chosen, self.pixels.value(), self.kind
        kinds = {kind.currentText(): self._kinds[kind.currentText()], **self._kinds}
        path = exports.ask_path(
            host, self.windowTitle(), kinds, "run" if self._animated else "figure"
        )
        if path is None:
            return
        self.accept()
        endings = [ending for (ending,) in kinds.values()]
        if path.suffix.lower() not in endings:
            host.report(InputError(f"{path.name} must end in {' or '.join(endings)}."))
        elif self._animated:
            Recorder(host, views, width, path)
        else:
            _save_still(host, Figure(views), width, path)


class Recorder(QObject):
    """Takes the run through its steps, and draws the views at each."""

    def __init__(self, host: Host, views: list[QWidget], width: int, path: Path) -> None:
        super().__init__(host.window())
        self._host, self._views, self._width, self._path = host, views, width, path
        self._frames: list[tuple[int, QImage]] = []
        self._progress = QProgressDialog("Recording the run…", "Cancel", 0, 1, host.window())
        self._progress.setWindowModality(Qt.WindowModality.WindowModal)
        self._progress.setAutoReset(False)
        self._progress.show()
        self._steps: list[int] | None = None
        self._came_from = host.player.frame.step if host.player.frame else 0
        if host.player.frame and not host.player.frame.reached:
            host.player.hurry()
        elif host.player.frame and host.player.frame.playing:
            host.player.pause()
        self._go_on_soon()

    def _go_on_soon(self) -> None:
        QTimer.singleShot(5, self, self._go_on)

    def _go_on(self) -> None:
        player = self._host.player
        if self._progress.wasCanceled() or player.frame is None:
            self._end()
            return
        equations = self._host.window().findChildren(EquationView)
        if player.idle and all(view.ready for view in equations):
            if self._steps is None:
                steps = np.linspace(0, player.frame.reached, _MAX_FRAMES).round().astype(int)
                self._steps = np.unique(steps).tolist()
                self._progress.setMaximum(len(self._steps))
            else:
                self._frames.append((player.frame.step, Figure(self._views).image(self._width)))
                self._progress.setValue(len(self._frames))
            if len(self._frames) == len(self._steps):
                exports.write(self._host, self._path, _animation_writer(self._path, self._frames))
                self._end()
                return
            player.seek(self._steps[len(self._frames)])
        self._go_on_soon()

    def _end(self) -> None:
        self._host.player.seek(self._came_from)
        self._progress.close()
        self._progress.deleteLater()
        self.deleteLater()


def _animation_writer(path: Path, frames: list[tuple[int, QImage]]) -> Callable[[Progress], None]:
    def pixels(image: QImage) -> np.ndarray:
        rgb = image.convertToFormat(QImage.Format.Format_RGBX8888)
        return np.array(rgb.constBits()).reshape(rgb.height(), rgb.width(), 4)[..., :3]

    def write(progress: Progress) -> None:
        from core.formats.animation import save_animation

        save_animation(path, [(step, pixels(image)) for step, image in frames], progress)

    return write


def _save_still(host: Host, figure: Figure, width: int, path: Path) -> None:
    draw = {".svg": figure.svg, ".pdf": figure.pdf}.get(path.suffix.lower())
    drawn = draw() if draw else figure.image(width)

    def write(_: Progress) -> None:
        with replacing(path) as scratch:
            if isinstance(drawn, bytes):
                scratch.write_bytes(drawn)
            elif not drawn.save(str(scratch), "PNG"):  # type: ignore[call-overload]
                raise InputError(f"Cannot write {path.name}.")

    exports.write(host, path, write)


def _copy(host: Host, image: QImage) -> None:
    QApplication.clipboard().setImage(image)
    host.set_hint(f"Copied a figure of {image.width():,} × {image.height():,} pixels.")
