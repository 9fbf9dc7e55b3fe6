"""The views that show why a contour moves."""

from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt

from core.contours.methods import DEFAULT_METHOD
from core.errors import InputError
from gui.running.worker import Frame
from gui.segment.inspect.animation import AnimationExport
from gui.segment.inspect.forces import Forces
from gui.segment.inspect.maps import TITLES, MapPane
from gui.segment.inspect.pulling import Pulling
from gui.segment.inspect.traces import PinnedRun, TrailLayer
from gui.shell import exports
from gui.widgets.controls import check_box, narrow_combo, plain_label, row_of, text_button

if TYPE_CHECKING:
    from gui.segment.workspace import SegmentWorkspace


class Inspector:
    """The bar that chooses among the views. They cost nothing until they are chosen."""

    def __init__(self, workspace: "SegmentWorkspace") -> None:
        self._workspace, self._session = workspace, workspace.session
        self._wanted_map = ""
        self.maps, self.forces = MapPane(workspace), Forces(workspace)
        self.trail, self.pinned = TrailLayer(workspace), PinnedRun(workspace)
        self.pulling, self.animation = Pulling(workspace), AnimationExport(workspace)
        self.equation = plain_label(wrap=True)
        self.equation.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        workspace.method_panel.add_above(self.equation)
        self._add_bar()
        tip = "Show why the contour moves: energy, forces, φ, and earlier contours"
        look: dict[str, Any] = {"icon": "eye-outline", "shortcut": "W", "tip": tip, "toolbar": True}
        self.action = workspace.add_action("View", "Inspect", self._apply, checked=False, **look)
        exports.add_run_exports(workspace, workspace.stage)
        workspace.extras["views"] = (self._read, self._write)
        workspace.player.watch("equation", _equation)
        workspace.player.frame_changed.connect(self._show_frame)
        self._session.method_changed.connect(self._list_maps)
        self._list_maps()

    def _add_bar(self) -> None:
        self.map_choice = narrow_combo("A map to show beside the image")
        self.map_choice.setMaximumWidth(220)
        self.map_choice.setMinimumContentsLength(16)
        self.map_choice.activated.connect(self._choose_map)
        tips = {
            "3D": "Show the map as a surface that you can turn",
            "Forces": "Draw the force field, and the forces on a snake's points",
            "Trail": "Draw the start, and earlier contours",
        }
        self.switches = {text: check_box(text, t) for text, t in tips.items()}
        for switch in self.switches.values():
            switch.clicked.connect(self._apply)
        tip = "Keep this run on the canvas and the plots, to compare the next one with"
        self.pin = text_button("Pin run", tip, self._toggle_pin)
        self.bar = row_of(self.map_choice, *self.switches.values(), None, self.pin)
        self.bar.setContentsMargins(2, 0, 2, 2)
        self._workspace.middle.insertWidget(0, self.bar)

    def _fields(self) -> tuple[str, ...]:
        return getattr(self._session.solver_class, "fields", ())

    def _list_maps(self) -> None:
        self.map_choice.clear()
        self.map_choice.addItem("No map", "")
        for name in self._fields():
            if name in TITLES:
                self.map_choice.addItem(TITLES[name], name)
        self.map_choice.setCurrentIndex(max(self.map_choice.findData(self._wanted_map), 0))
        self._apply()

    def _choose_map(self) -> None:
        self._wanted_map = self.map_choice.currentData()
        self._apply()

    def _apply(self, *_: Any) -> None:
        is_on = self.action.isChecked()
        self.bar.setVisible(is_on)
        self.switches["3D"].setEnabled(bool(self.map_choice.currentData()))
        self.switches["Forces"].setEnabled("force" in self._fields())
        on = {k: is_on and s.isChecked() and s.isEnabled() for k, s in self.switches.items()}
        self.maps.choose(self.map_choice.currentData() if is_on else "", on["3D"])
        self.forces.switch(on["Forces"])
        self.trail.switch(on["Trail"])
        self._show_frame(self._workspace.player.frame)

    def _toggle_pin(self) -> None:
        self.pinned.clear() if self.pinned.is_set else self.pinned.take()
        self._show_frame(self._workspace.player.frame)

    def _show_frame(self, frame: Frame | None) -> None:
        self.pin.setText("Unpin" if self.pinned.is_set else "Pin run")
        self.pin.setEnabled(self.pinned.is_set or frame is not None)
        if frame is not None or not self._workspace.player.loading:
            is_wanted = self.action.isChecked() or self._session.method != DEFAULT_METHOD
            text = frame.views.get("equation", "") if frame and is_wanted else ""
            self.equation.setText(text)
            self.equation.setVisible(bool(text))
            self._workspace.method_panel.summary.setVisible(not text)

    def _read(self) -> Any:
        if not self.action.isChecked():
            return None
        on = [name.lower() for name, switch in self.switches.items() if switch.isChecked()]
        return {"map": self._wanted_map, "on": on}

    def _write(self, stored: Any) -> None:
        match stored:
            case None:
                name, on = "", list[str]()
            case {"map": str(name), "on": list(on)}:
                pass
            case _:
                raise InputError("The stored choice of views is damaged.")
        self._wanted_map = name
        for text, switch in self.switches.items():
            switch.setChecked(text.lower() in on)
        self.action.setChecked(stored is not None)
        self._list_maps()


def _equation(run: Any) -> str:
    return run.solver.equation(run.state, run.settings)


def install(workspace: "SegmentWorkspace") -> Inspector:
    return Inspector(workspace)
