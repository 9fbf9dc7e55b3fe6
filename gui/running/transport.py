"""Play, step, rewind and scrub: the same bar under every workspace."""

from collections.abc import Callable

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QSlider, QWidget

from gui.running.player import Player
from gui.running.worker import AUTOMATIC, FLAT_OUT, RunFrame
from gui.widgets import theme
from gui.widgets.controls import TwoLines, action_button

SPEEDS = {
    "Automatic speed": AUTOMATIC,
    "1 step a second": 1.0,
    **{f"{count:,} steps a second": float(count) for count in (3, 10, 30, 100, 1000)},
    "Flat out": FLAT_OUT,
}
_MAX_TIMELINE = 2**30  # a slider holds a C int


class Transport(QWidget):
    def __init__(self, player: Player, add_action: Callable[..., QAction]) -> None:
        super().__init__()
        self._player = player
        self.restart, self.back, self.play, self.step = (
            add_action("Run", text, slot, icon=icon, shortcut=keys, tip=tip, section=10)
            for text, slot, icon, keys, tip in (
                ("Restart", player.restart, "restart", "Home", "Go back to the start"),
                ("Step back", player.step_back, "step-backward", ",", ""),
                ("Play", self._toggle, "play", "Space", "Play or pause"),
                ("Step", player.step, "step-forward", ".", "Take one step"),
            )
        )
        self.timeline = QSlider(Qt.Orientation.Horizontal)
        self.timeline.setToolTip("Drag to any step of the run")
        self.timeline.valueChanged.connect(player.seek)
        self.speed = QComboBox()
        self.speed.setToolTip("Automatic shows a quick run in about half a second")
        for text, speed in SPEEDS.items():
            self.speed.addItem(text, speed)
        self.speed.activated.connect(lambda: player.set_speed(self.speed.currentData()))
        self.status = TwoLines()
        self.setProperty("role", "controls")
        self.setObjectName("transport")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.controls = QHBoxLayout(self)
        self.controls.setContentsMargins(4, 1, 4, 1)
        self.controls.setSpacing(2)
        for action in (self.restart, self.back, self.play, self.step):
            button = action_button(action)
            button.setIconSize(QSize(22, 22))
            button.setAutoRepeat(action in (self.back, self.step))
            self.controls.addWidget(button)
        self.controls.addSpacing(4)
        self.controls.addWidget(self.timeline, 3)
        self.controls.addSpacing(8)
        self.controls.addWidget(self.status, 8)
        self.controls.addWidget(self.speed)
        player.frame_changed.connect(self._show)
        player.speed_changed.connect(self._show_speed)
        self._show(None)

    def _toggle(self) -> None:
        frame = self._player.frame
        if frame is not None and frame.playing:
            self._player.pause()
        else:
            self._player.play()

    def _show_speed(self, speed: float) -> None:
        if self.speed.findData(speed) < 0:
            self.speed.addItem(f"{speed:g} steps a second", speed)
        self.speed.setCurrentIndex(self.speed.findData(speed))

    def _show(self, frame: RunFrame | None) -> None:
        playing = frame is not None and frame.playing
        self.play.setText("Pause" if playing else "Play")
        theme.set_icon(self.play, "pause" if playing else "play")
        self.play.setEnabled(frame is not None or self._player.loading)
        for control in (self.restart, self.timeline):
            control.setEnabled(frame is not None)
        self.back.setEnabled(frame is not None and frame.step > 0)
        self.step.setEnabled(frame is not None and not frame.finished)
        self.status.setText(self._describe(frame))
        if frame is None or (self._player.settled and not self.timeline.isSliderDown()):
            with QSignalBlocker(self.timeline):
                self.timeline.setMaximum(min(frame.reached, _MAX_TIMELINE) if frame else 0)
                self.timeline.setValue(min(frame.step, _MAX_TIMELINE) if frame else 0)

    def _describe(self, frame: RunFrame | None) -> str:
        if frame is None:
            return "Preparing… A method's first run takes longest." * self._player.loading
        if frame.finished and (reason := frame.stop_reason):
            return f"Step {frame.step:,}. {reason[0].upper()}{reason[1:]}."
        total = f" of {frame.reached:,}" if frame.reached > frame.step else ""
        return f"Step {frame.step:,}{total}" + ("" if frame.playing else ", paused")
