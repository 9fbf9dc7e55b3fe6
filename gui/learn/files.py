"""Opening tables, and saving and using models."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt

from core.errors import InputError, Progress
from core.formats.native.model import open_model, open_table_for
from core.formats.tables.export import TABLE_KINDS, save_table
from core.formats.tables.reading import ParsedTable, read_table
from core.learning.model import Model
from core.learning.report import predictions_table
from core.learning.task import Task
from gui.learn.preview import PreviewDialog
from gui.learn.session import LearnSession
from gui.shell import dialogs, exports
from gui.shell.menu_plan import EXPORT
from gui.shell.shell import TABLE_SUFFIXES
from gui.shell.workspace import Workspace

_TABLES, _MODELS = {"Tables": TABLE_SUFFIXES}, {"Models": [".json"]}


class TableFiles:
    def __init__(self, workspace: Workspace, session: LearnSession) -> None:
        self._workspace, self._session = workspace, session
        self.path: Path | None = None
        self.preview: PreviewDialog | None = None
        self._choices: dict[str, Any] = {}
        add = partial(workspace.add_action, "File", section=10, toolbar=True)
        self.open = add("Open table…", self._ask_open, icon="folder-open")
        tip = "Correct the sheet, header row, encoding or column types"
        self.reread = workspace.add_action(
            "Data", "How the file is read…", self._reread, icon="table-cog", tip=tip
        )
        add = partial(add, section=40)
        export = partial(workspace.add_action, EXPORT, section=40)
        export("Model…", self._save_model, icon="export", shortcut="Ctrl+E", toolbar=True)
        tip = "Add the model's predictions to another table"
        add("Predict on a table…", self._predict, icon="table-arrow-right", tip=tip)
        add("Predict with a saved model…", self._ask_model, toolbar=False)
        export("Table…", self._export_table)
        tip = "Otherwise numbers stand in for names, record numbers and dates in exported tables"
        self.keep_identifiers = add(
            "Keep identifiers in tables", lambda *_: None, toolbar=False, tip=tip
        )
        self.keep_identifiers.setCheckable(True)
        self._session.task_changed.connect(self._forget_file)

    def open_table(self, path: Path) -> None:
        """At once if the file is clear, and otherwise through the preview."""

        def read(progress: Progress) -> tuple[ParsedTable, Task]:
            reading = read_table(path, progress=progress)
            task = Task.from_table(reading.table, path.name)
            task.stored_columns(task.table, task.features)  # here, so that no autosave stalls
            return reading, task

        def arrive(found: tuple[ParsedTable, Task]) -> None:
            if found[0].ambiguities:
                self._show_preview(path, {})
            else:
                self._take(path, {}, *found)

        def fail(error: Exception) -> None:
            self._workspace.shell.report(error)
            if isinstance(error, InputError) and path.is_file() and 0 < path.stat().st_size < 2**30:
                self._show_preview(path, {})

        self._start(f"Opening {path.name}", read, arrive, fail)

    def open_built_in(self, name: str) -> None:
        def arrive(task: Task) -> None:
            if self._workspace.shell.may_discard(self._workspace):
                self._workspace.replaced.emit()
                self._session.set_task(task)
                self._workspace.mark_saved()
            else:
                self._session.task_changed.emit(False)

        self._start("Loading", lambda _: Task.built_in(name), arrive)

    def _start(self, *job: Any) -> None:
        self._workspace.jobs.latest(self, *job)

    def _take(self, path: Path, choices: dict[str, Any], reading: ParsedTable, asked: Task) -> None:
        workspace = self._workspace
        if workspace.shell.may_discard(workspace):
            workspace.shell.banner.hide()
            workspace.replaced.emit()
            self._session.set_task(asked)
            self.path, self._choices = path, choices
            self.reread.setEnabled(True)
            workspace.mark_saved()
            workspace.shell.opened.emit(path)
            workspace.show_panel("Data")
            workspace.set_hint(" ".join([*reading.notes, "Choose the target and the features."]))

    def _forget_file(self, is_new: bool) -> None:
        if is_new:
            self.path = None
            self.reread.setEnabled(False)

    def _show_preview(self, path: Path, choices: dict[str, Any]) -> None:
        dialog = self.preview = PreviewDialog(self._workspace, path, choices)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.accepted.connect(lambda: self._take(path, dialog.choices, *dialog.found))
        dialog.open()

    def _reread(self) -> None:
        if self.path is not None:
            self._show_preview(self.path, self._choices)

    def _ask_open(self) -> None:
        if path := dialogs.ask_open_path(self._workspace, "Open a table", _TABLES):
            self._workspace.shell.open_path(path)

    def _trained(self) -> Model | None:
        model, frame = self._session.state.model, self._workspace.player.frame
        if model is None or (frame and not frame.step):
            self._session.refused.emit(InputError("There is no trained model yet. Press Play."))
            return None
        return model

    def _save_model(self) -> None:
        model = self._trained()
        if model and (
            path := exports.ask_path(self._workspace, "Save the model", _MODELS, "model")
        ):
            exports.write(self._workspace, path, lambda _: model.save(path))

    def _ask_model(self) -> None:
        if path := dialogs.ask_open_path(self._workspace, "Open a model", _MODELS):
            self._workspace.jobs.start("Opening", lambda _: open_model(path), self._predict)

    def _predict(self, model: Model | None = None) -> None:
        workspace, model = self._workspace, model or self._trained()
        source = model and dialogs.ask_open_path(workspace, "The table to predict on", _TABLES)
        if not (model and source):
            return
        path = exports.ask_path(
            workspace, "Save the predictions", TABLE_KINDS, "predictions", source
        )
        keep = self.keep_identifiers.isChecked()

        def work(progress: Progress) -> list[str]:
            assert path is not None
            table = open_table_for(model, source, progress=progress)
            notes, result = model.notes(table), predictions_table(model, table, keep)
            save_table(path, result)
            return result.attrs["notes"] + notes

        def done(notes: list[str]) -> None:
            workspace.set_hint(f"Saved the predictions to {path and path.name}.")
            if notes:
                workspace.shell.banner.say(" ".join(["The predictions are saved.", *notes[:5]]))

        if path is not None:
            workspace.jobs.start("Predicting", work, done)

    def _export_table(self) -> None:
        task, keep = self._session.task, self.keep_identifiers.isChecked()
        exports.export_table(
            self._workspace, "table", lambda _: (task if keep else task.shareable()).table
        )
