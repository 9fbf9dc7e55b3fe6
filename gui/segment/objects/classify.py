"""Between Segment and Learn: measurements go to Learn, and classes come back."""

from functools import partial
from typing import TYPE_CHECKING, Any

import core
from core.document.document import Change
from core.errors import Progress, counted
from core.measurement.analysis import Analysis
from core.sessions.study_store import TO_DO
from gui.segment.objects.measuring import MeasurementsPanel
from gui.segment.objects.panel import go_to_selected
from gui.segment.workbench import Workbench
from gui.shell import exports
from gui.shell.menu_plan import EXPORT
from gui.shell.workspace import Workspace
from gui.widgets.controls import action_button

if TYPE_CHECKING:
    import pandas as pd


class ClassifyCommands:
    def __init__(self, workspace: Workbench, measurements: MeasurementsPanel) -> None:
        self._workspace, self._session = workspace, workspace.session
        self._shell, self._live = workspace.shell, measurements.live
        add = partial(workspace.add_action, "Objects", section=60)
        tip = "Train a classifier on the measurements, with the objects' classes as the target"
        send = add("Send to Learn", partial(self._send, False), shortcut="Ctrl+L", tip=tip)
        export = partial(workspace.add_action, EXPORT, section=45)
        self._for_cases = [
            add("Send all cases to Learn", partial(self._send, True)),
            export("Measurements of all cases…", partial(self._export_all, False)),
            export("Summary of all cases…", partial(self._export_all, True)),
        ]
        measurements.controls.layout().addWidget(action_button(send, True))  # type: ignore[union-attr]
        self._add_classify(workspace, "Objects", section=60)
        self._shell.workspace_started.connect(self._join)
        self._session.document_changed.connect(self._enable)

    def _add_classify(self, workspace: Workspace, menu: str, **look: Any) -> None:
        tip = "Classify the other objects as you did the examples, or by the model in Learn"
        look |= {"shortcut": "Ctrl+K", "tip": tip, "icon": "tag-multiple-outline"}
        workspace.add_action(menu, "Classify the objects", self._classify, **look)

    def _join(self, workspace: Any) -> None:
        if workspace.key == "learn":
            self._add_classify(workspace, "Data", section=60, toolbar=True)
            workspace.session.row_clicked.connect(self._show_object)

    def _enable(self) -> None:
        for action in self._for_cases:
            action.setEnabled(self._workspace.case is not None)

    def _gathering(self, all_cases: bool, notes: list[str], summary: bool = False) -> Any:
        """Work for another thread, which gives one table with a column for the image."""
        self._session.settle()
        case, analysis = self._workspace.case, Analysis(**self._session.analysis.options)
        if case and all_cases:
            if not self._shell.may_discard(self._workspace):
                return None
            if to_do := list(case.study.statuses().values()).count(TO_DO):
                notes.append(
                    f"The table leaves out {counted(to_do, 'case')} still to do. "
                    "Recipe and batch can draft and measure those too."
                )
            choices = {"summary": summary, "otherwise": analysis, "notes": notes}
            return lambda progress: core.measure_study(case.study, **choices, progress=progress)
        name, measure = case.name if case else self._workspace.name, self._live.measuring()
        return lambda progress: core.combine({name or "image": measure(progress)})

    def _tell(self, notes: list[str]) -> None:
        if notes:
            self._shell.banner.say(" ".join(notes))

    def _export_all(self, summary: bool) -> None:
        notes: list[str] = []
        if gather := self._gathering(True, notes, summary):
            what = "summary" if summary else "measurements"
            exports.export_table(self._workspace, what, gather, lambda: self._tell(notes), "study")

    def _send(self, all_cases: bool) -> None:
        notes: list[str] = []
        if not (gather := self._gathering(all_cases, notes)):
            return

        def prepare(progress: Progress) -> Any:
            from core.learning.objects import classification_task

            return classification_task(gather(progress))

        def arrive(question: Any) -> None:
            learn: Any = self._shell.workspace("learn")
            if self._shell.may_discard(learn):
                learn.session.set_task(question)
                self._shell.show_workspace("learn")
                learn.set_hint("Click a point to see its object. Ctrl+K classifies the others.")
                self._tell(notes)

        self._workspace.jobs.start("Measuring", prepare, arrive)

    def _classify(self) -> None:
        model = getattr(self._shell.workspaces.get("learn"), "model", None)
        analysis = self._session.analysis

        def choose(table: "pd.DataFrame") -> Analysis:
            from core.sessions.classifying import with_learnt_classifier

            return with_learnt_classifier(analysis, table, model)

        def report(change: Change) -> None:
            self._shell.show_workspace("segment")
            step = self._session.analysis.steps[-1]
            count = counted(len(change.objects_after), "object")
            self._workspace.set_hint(f"{step}: {count}, in italics. Ctrl+G shows the gates.")

        self._live.apply("Classify", choose, done=report)

    def _show_object(self, row: dict[str, Any]) -> None:
        workspace, image, label = self._workspace, row.get("image"), row.get("label")
        if image is None or not isinstance(label, int):
            return

        def show() -> None:
            self._shell.show_workspace("segment")
            workspace.session.select([label])
            go_to_selected(workspace.session, workspace.canvas)

        case = workspace.case
        if image == (case.name if case else workspace.name or "image"):
            show()
        elif case and image in case.study.names:
            case.go_to(image, show)
        else:
            self._shell.workspace("learn").set_hint(
                f"That is object {label} of {image}, which is not open."
            )
