"""The outlines that a click offers: a preview under the pointer, and a key for the next one."""

from dataclasses import replace

from PySide6.QtGui import QPainter

from core.contours.methods import DEFAULT_METHOD
from core.contours.seeds import Seed
from core.document.gestures import CHOICES
from core.errors import InputError
from core.imaging.boxes import Plane
from core.imaging.outline import Outline
from gui.segment.drawing import draw_lines
from gui.segment.seed_layer import SeedLayer
from gui.segment.view import Pointer, SliceView
from gui.segment.workbench import Workbench


class ClickChoices:
    def __init__(self, workspace: Workbench) -> None:
        self._workspace, self._session = workspace, workspace.session
        self._seeds: SeedLayer = workspace.seeds
        self._pointer: Pointer | None = None
        self.shown: tuple[Plane, list[Outline]] = Plane(), []
        tip = "A click may mean a part, the object or its surroundings. Show the next of these"
        workspace.add_action(
            "Run", "Another outline", self._next, shortcut="Shift+A", tip=tip, section=20
        )
        workspace.mouse.hovered.connect(self._hover)
        workspace.canvas.layers.append(self._paint)
        session, click = self._session, workspace.tools["Click"]
        for signal in (session.seeds_changed, session.document_changed, click.toggled):
            signal.connect(lambda: self._hover(None))

    def _next(self) -> None:
        session, seeds = self._session, self._seeds
        last = session.seeds[-1] if session.seeds else None
        if self._pointer is not None:
            choice = seeds.choice = (seeds.choice + 1) % CHOICES
            self._ask()
        elif last and self._is_lone_click(last):
            choice = (last.choice + 1) % CHOICES
            others = session.seeds[:-1]
            session.set_seeds([*others, replace(last, choice=choice)], title="Another outline")
        else:
            self._workspace.set_hint("With Auto, click an object first, or point at it with Click.")
            return
        self._workspace.set_hint(f"Outline {choice + 1} of {CHOICES}. Shift+A shows the next.")

    def _is_lone_click(self, seed: Seed) -> bool:
        labels = [each.label for each in self._session.seeds]
        is_auto = self._session.method == DEFAULT_METHOD
        return (
            is_auto and seed.kind == "click" and bool(seed.label) and labels.count(seed.label) == 1
        )

    def _hover(self, pointer: Pointer | None) -> None:
        """Only where a click would begin an object, and not correct one."""
        workspace, session = self._workspace, self._session
        is_offered = (
            pointer is not None
            and workspace.tools["Click"].isChecked()
            and session.method == DEFAULT_METHOD
            and not (
                session.seeds or session.selected or session.document.objects_at(pointer.point)
            )
        )
        self._pointer = pointer if is_offered else None
        if not is_offered:
            self._seeds.choice = 0
            workspace.jobs.cancel(self)
            self._show(Plane(), [])
        elif not workspace.jobs.busy(self):  # or a moving pointer would never get an answer
            self._ask()

    def _ask(self) -> None:
        if (pointer := self._pointer) is None:
            return
        plane, image = pointer.view.plane, self._session.image
        seed = Seed("click", pointer.point[None], choice=self._seeds.choice)
        plan = replace(self._session.plan, seeds=(seed,), plane=plane)

        def arrive(outlines: list[Outline]) -> None:
            self._show(plane, outlines)
            if self._pointer is not pointer:
                self._ask()

        def fail(error: Exception) -> None:
            self._show(plane, [])
            if not isinstance(error, InputError):  # such as a pointer beside the image
                self._workspace.report(error)

        self._workspace.jobs.latest(self, "", lambda _: plan.outlines(image), arrive, fail)

    def _show(self, plane: Plane, outlines: list[Outline]) -> None:
        if outlines or self.shown[1]:
            self.shown = plane, outlines
            self._workspace.canvas.redraw()

    def _paint(self, painter: QPainter, view: SliceView) -> None:
        if view.plane == self.shown[0]:
            paths = [view.to_screen(outline.points) for outline in self.shown[1]]
            draw_lines(painter, paths, "white", 1.2, dashed=True)
