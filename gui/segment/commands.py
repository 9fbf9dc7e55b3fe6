"""The Segment workspace's tools and its Edit, Run and View commands."""

from functools import partial

from PySide6.QtGui import QActionGroup

from gui.segment.canvas import LABEL_STYLES
from gui.segment.click_choices import ClickChoices
from gui.segment.magnetic_tool import MagneticTool
from gui.segment.seed_layer import SelectTool
from gui.segment.seed_tools import CornerTool, SeedTool
from gui.segment.workbench import Workbench

FIRST_HINT = "Drag a box over an object to outline it."
_CORNERS = "Click each corner, and double-click the last."
# Title, kind, icon, key, hint.
_SEED_TOOLS = (
    ("Box", "box", "selection", "B", FIRST_HINT),
    (
        "Click",
        "click",
        "cursor-default-click-outline",
        "C",
        "Click inside an object. Shift+A shows another outline.",
    ),
    ("Freehand outline", "polygon", "lasso", "F", "Draw around an object."),
    ("Ellipse", "ellipse", "selection-ellipse", "E", "Drag an ellipse around an object."),
    ("Polygon", "polygon", "vector-polygon", "P", _CORNERS),
    ("Object stroke", "stroke", "pencil-plus", "S", "Draw inside the object."),
    ("Background stroke", "stroke", "pencil-minus", "X", "Draw over what is not the object."),
    ("Open snake", "line", "vector-line", "L", f"For the snake method. {_CORNERS}"),
)


class Commands:
    def __init__(self, workspace: Workbench) -> None:
        self._workspace, self._session = workspace, workspace.session
        self._add_edits()
        self._add_tools()
        self._add_run_commands()
        self._add_view_commands()
        self.choices = ClickChoices(workspace)
        session = self._session
        for signal in (session.seeds_changed, session.edited, session.selection_changed):
            signal.connect(self._enable)
        session.parts_changed.connect(self._enable)
        workspace.seeds.changed.connect(self._enable)
        self._enable()

    def _add_edits(self) -> None:
        add = partial(self._workspace.add_action, "Edit", section=10, toolbar=True)
        self.undo = add("Undo", self._undo, icon="undo", shortcut="Ctrl+Z")
        self.redo = add("Redo", self._redo, icon="redo", shortcut="Ctrl+Shift+Z; Ctrl+Y")
        add = partial(add, section=20, toolbar=False)
        look = {"icon": "delete-outline", "shortcut": "Del; Backspace"}
        self.delete = add("Delete", self._delete, tip="Delete what is selected", **look)
        tip = "Take back the gestures on the present object"
        self.clear = add("Take back", self._clear, icon="close", shortcut="Esc", tip=tip)
        tip = "Mark another object, to evolve together with this one"
        self.join = add(
            "Another object in this run", self._join, icon="plus", shortcut="N", tip=tip
        )

    def _add_tools(self) -> None:
        workspace = self._workspace
        select = SelectTool(workspace.seeds, workspace.mouse)
        workspace.add_tool(select, "Select", "cursor-default-outline", "V")
        for title, kind, icon, key, hint in _SEED_TOOLS:
            maker = CornerTool if title in ("Polygon", "Open snake") else SeedTool
            tool = maker(workspace.seeds, kind, hint, background=title.startswith("Background"))
            family = {"box": "", "click": "", "stroke": "Stroke"}.get(kind, "Draw")
            workspace.add_tool(tool, title, icon, key, family)
            if title == "Freehand outline":
                workspace.add_tool(
                    MagneticTool(workspace.seeds), "Magnetic outline", "magnet", "Q", family
                )

    def _add_run_commands(self) -> None:
        add = partial(self._workspace.add_action, "Run", section=20)
        tip, keys = "Leave this object as it is, so that a gesture begins another", "Return; Enter"
        self.next_object = add("Next object", self._next, icon="check", shortcut=keys, tip=tip)
        tip, keys = "Make the object exactly what you drew", "Shift+Return; Shift+Enter"
        add("Keep as drawn", self._keep_as_drawn, icon="draw", shortcut=keys, tip=tip)
        tip = "Make the contour the seed, to go on from it with another method"
        self.reseed = add(
            "Use result as seed", self._session.seed_from_result, icon="seed", shortcut="U", tip=tip
        )

    def _add_view_commands(self) -> None:
        workspace, canvas = self._workspace, self._workspace.canvas
        add = partial(workspace.add_action, "View", section=10)
        add("Zoom in", partial(canvas.zoom, 1.5), icon="magnify-plus-outline", shortcut="+; =")
        add("Zoom out", partial(canvas.zoom, 1 / 1.5), icon="magnify-minus-outline", shortcut="-")
        add("Fit", canvas.fit, icon="fit-to-screen-outline", shortcut="Alt+0", toolbar=True)
        add = partial(add, section=20)
        self._for_volumes = [
            add("Next slice", lambda: canvas.step_slice(canvas.active, 1), shortcut="PgUp"),
            add("Previous slice", lambda: canvas.step_slice(canvas.active, -1), shortcut="PgDown"),
            add("Only the active view", canvas.set_single, checked=False, shortcut="Alt+1"),
        ]
        styles = QActionGroup(workspace)
        for key, style in zip("234", LABEL_STYLES, strict=True):
            choose = partial(canvas.set_label_style, style)
            action = workspace.add_action(
                "View/Labels", style.title(), choose, shortcut=f"Alt+{key}", section=20
            )
            action.setCheckable(True)
            styles.addAction(action).setChecked(style == canvas.label_style)

    def _undo(self) -> None:
        document = self._session.document
        mouse = self._workspace.mouse
        if not (mouse.cancel() or mouse.tool.undo()) and document.undoable:
            document.undo()
            self._workspace.set_hint(f"Undid: {document.redoable[-1]}.")

    def _redo(self) -> None:
        document = self._session.document
        self._workspace.mouse.cancel()
        if document.redoable:
            document.redo()
            self._workspace.set_hint(f"Redid: {document.undoable[-1]}.")

    def _join(self) -> None:
        self._session.join_next()
        self._workspace.set_hint("Mark another object. It will evolve together with this one.")

    def _delete(self) -> None:
        if self._workspace.seeds.delete_selected():
            return
        if self._session.is_practice and self._session.seeds:  # a lesson's contour is no object
            self._session.take_back()
        else:
            self._workspace.delete_requested.emit()

    def _clear(self) -> None:
        workspace = self._workspace
        workspace.shell.banner.hide()
        if workspace.mouse.cancel() or workspace.mouse.tool.clear():
            return
        if self._session.seeds:
            self._session.take_back()
            workspace.set_hint("Took the last outline back. Ctrl+Z brings it again.")
        else:
            self._session.select(())

    def _next(self) -> None:
        if not self._workspace.mouse.tool.finish():
            self._session.next_object()

    def _keep_as_drawn(self) -> None:
        self._workspace.mouse.tool.finish()
        self._session.keep_as_drawn()

    def _enable(self) -> None:
        session, document = self._session, self._session.document
        for action, verb, changes in (
            (self.undo, "Undo", document.undoable),
            (self.redo, "Redo", document.redoable),
        ):
            title = changes[-1].title.lower() if changes else ""
            action.setText(f"{verb} {title}".strip())
            action.setEnabled(bool(title))
        self.undo.setEnabled(bool(document.undoable or session.teaching.strokes))
        is_chosen = self._workspace.seeds.selected is not None or bool(session.selected)
        self.delete.setEnabled(is_chosen or (session.is_practice and bool(session.seeds)))
        for action in (self.reseed, self.join):
            action.setEnabled(bool(session.seeds))
        for action in self._for_volumes:
            action.setEnabled(session.image.ndim == 3)
