"""The views that show why a contour moves."""

from typing import TYPE_CHECKING, Any

from core.contours.methods import DEFAULT_METHOD, METHODS
from core.sessions.segment import Views
from core.solving.equation import Equation
from core.solving.uphill import uphill_note
from gui.running.worker import RunFrame
from gui.segment.inspect.forces import Forces
from gui.segment.inspect.guides import Guides
from gui.segment.inspect.map_styles import TITLES
from gui.segment.inspect.maps import MapPane
from gui.segment.inspect.points import Picking, PointLayer
from gui.segment.inspect.pulling import Pulling
from gui.segment.inspect.traces import TrailLayer
from gui.segment.workbench import Workbench
from gui.widgets.controls import check_box, narrow_combo, row_of

if TYPE_CHECKING:
    from core.contours.snake.point_step import PickedPoint
    from gui.segment.inspect.explanation import Explanation

# The views of the arithmetic, which take a map's place: their titles, and whose they are.
_EXPLANATIONS = {
    "point": ("One point's step", ("snake",)),
    "matrix": ("Matrix M", ("snake",)),
    "dirac": ("Heaviside and Dirac", ("drlse", "chan-vese")),
}
_OF_A_POINT = ("point", "matrix")
_PICK_HINT = "Click a point for its step, and zoom in to tell them apart. Shift-click sets a pin."


class Inspector:
    """The bar that chooses among the views. They cost nothing until they are chosen."""

    def __init__(self, workspace: Workbench) -> None:
        self._workspace, self._session = workspace, workspace.session
        self._wanted_map = ""
        session, canvas, contour = workspace.session, workspace.canvas, workspace.contour
        self.maps = MapPane(session, canvas, contour, workspace.stage)
        self.forces, self.trail = Forces(session, canvas), TrailLayer(session, canvas)
        self.guides = Guides(session, canvas)
        self.pulling = Pulling(session, canvas, contour, workspace.set_hint)
        workspace.mouse.grabbers.append(self.pulling)
        self.points = PointLayer(session, canvas)
        self.explanations: dict[str, Explanation] = {}  # each is built when first chosen
        workspace.mouse.grabbers.insert(0, Picking(self.points, self._pick))
        self._add_bar()
        tip = "Show why the contour moves: energy, forces, φ, and earlier contours"
        look: dict[str, Any] = {"icon": "eye-outline", "shortcut": "W", "tip": tip, "toolbar": True}
        self.action = workspace.add_action("View", "Inspect", self._choose, checked=False, **look)
        self.action.triggered.connect(self._show_something)
        workspace.views["Map"] = self.maps.widget
        session.document_changed.connect(self._show_views)
        workspace.player.watch("equation", _equation)
        workspace.player.watch("energy note", uphill_note)
        workspace.player.frame_changed.connect(self._show_frame)
        self._session.method_changed.connect(self._show_views)
        self._list_maps()

    def _add_bar(self) -> None:
        self.map_choice = narrow_combo("A map, or the arithmetic, to show beside the image")
        self.map_choice.setMaximumWidth(220)
        self.map_choice.setMinimumContentsLength(13)
        self.map_choice.activated.connect(self._choose_map)
        tips = {
            "3D": "Show the map as a surface that you can turn",
            "Forces": "Draw the force field, and the forces on a snake's points",
            "Points": "Draw a snake's points on the pixel grid. Click one to see its step",
            "Trail": "Draw the start, and earlier contours",
        }
        self.switches = {text: check_box(text, t) for text, t in tips.items()}
        for switch in self.switches.values():
            switch.clicked.connect(self._choose)
        self.bar = row_of(self.map_choice, *self.switches.values())
        self.bar.setContentsMargins(2, 0, 4, 0)
        self._bar_action = self._workspace.toolbar.addWidget(self.bar)

    def _fields(self) -> tuple[str, ...]:
        return getattr(self._session.solver_class, "fields", ())

    def _list_maps(self) -> None:
        self.map_choice.clear()
        self.map_choice.addItem("No map", "")
        for name in self._fields():
            if name in TITLES:
                self.map_choice.addItem(TITLES[name], name)
        for name, (title, methods) in _EXPLANATIONS.items():
            if self._session.solver_class and self._session.method in methods:
                self.map_choice.addItem(title, name)
        self.map_choice.setCurrentIndex(max(self.map_choice.findData(self._wanted_map), 0))
        self._apply()

    def _show_something(self, is_on: bool) -> None:
        """The forces, or for a method that has none, its first map."""
        if is_on and not (self._wanted_map or any(s.isChecked() for s in self.switches.values())):
            has_forces = self.switches["Forces"].isEnabled()
            self.switches["Forces"].setChecked(has_forces)
            self.map_choice.setCurrentIndex(
                0 if has_forces else min(self.map_choice.count() - 1, 1)
            )
            self._choose_map()

    def _choose_map(self) -> None:
        self._wanted_map = self.map_choice.currentData()
        if self._wanted_map in _OF_A_POINT:
            self.switches["Points"].setChecked(True)
        self._choose()

    def _pick(self, point: "PickedPoint") -> None:
        self.points.picked = point
        if self.map_choice.currentData() not in _OF_A_POINT:
            self.map_choice.setCurrentIndex(self.map_choice.findData("point"))
        self._choose_map()

    def _choose(self, *_: Any) -> None:
        is_on = self.action.isChecked()
        ticked = tuple(name.lower() for name, switch in self.switches.items() if switch.isChecked())
        views = Views(self._wanted_map, ticked, self.points.picked)
        self._session.change(views=views if is_on else None)
        self._apply()
        if is_on and "points" in ticked and "points" in self._fields():
            self._workspace.set_hint(_PICK_HINT)

    def _apply(self) -> None:
        is_on = self.action.isChecked()
        self._bar_action.setVisible(is_on)
        chosen = self.map_choice.currentData() if is_on else ""
        self.switches["3D"].setEnabled(chosen in TITLES)
        self.switches["Points"].setEnabled("points" in self._fields() and chosen not in _OF_A_POINT)
        self.switches["Forces"].setEnabled("force" in self._fields())
        on = {k: is_on and s.isChecked() and s.isEnabled() for k, s in self.switches.items()}
        self.maps.choose(chosen if chosen in TITLES else "", on["3D"])
        self.points.switch(on["Points"] or chosen in _OF_A_POINT)
        self._show_explanation(chosen)
        self.forces.switch(on["Forces"])
        self.trail.switch(on["Trail"])
        self._show_frame(self._workspace.player.frame)

    def _show_explanation(self, chosen: str) -> None:
        stage = self._workspace.stage
        if chosen in _EXPLANATIONS and chosen not in self.explanations:
            view = self.explanations[chosen] = self._explanation(chosen)
            stage.addWidget(view)
            self._workspace.views[_EXPLANATIONS[chosen][0]] = view
        for name, view in sorted(self.explanations.items(), key=lambda pair: pair[0] == chosen):
            if view.isHidden() == (name == chosen):
                view.setVisible(name == chosen)
                stage.setSizes(
                    [1350 if stage.widget(n) is view else 1000 for n in range(stage.count())]
                )

    def _explanation(self, name: str) -> "Explanation":
        if name == "dirac":
            from gui.segment.inspect.dirac_view import DiracView

            return DiracView(self._workspace.player)
        # These import the snake, which has loaded by now, off the window's thread.
        from gui.segment.inspect.matrix_view import MatrixView
        from gui.segment.inspect.point_view import PointView

        if name == "point":
            return PointView(self.points, self._workspace.contour)
        return MatrixView(self.points, self._pick)

    def _show_frame(self, frame: RunFrame | None) -> None:
        is_wanted = self.action.isChecked() or self._session.method != DEFAULT_METHOD
        waiting = f"The method is {METHODS[self._session.method].title}. Its equations appear here."
        self._workspace.equations.reserve(waiting * is_wanted)
        if frame is not None or not self._workspace.player.loading:
            equations = frame.views.get("equation", ()) if frame and is_wanted else ()
            self._workspace.equations.show_equations(equations)

    def _show_views(self) -> None:
        views = self._session.views
        self._wanted_map = views.map if views else ""
        self.points.picked = (views or Views()).point
        for text, switch in self.switches.items():
            switch.setChecked(views is not None and text.lower() in views.on)
        self.action.setChecked(views is not None)
        self._list_maps()


def _equation(run: Any) -> tuple[Equation, ...]:
    return run.solver.equation(run.state, run.settings)


def install(workspace: Workbench) -> Inspector:
    return Inspector(workspace)
