"""Choosing among the series and time points of a file or folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QListWidget,
    QSlider,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from core.errors import InputError
from core.formats.images.axes import describe_axes, plausible_axes
from core.formats.images.opening import ImageSeries, find_again
from gui.segment.workbench import Workbench
from gui.widgets.controls import dialog_buttons, plain_label, row_of

_EACH = 2  # the dialog's answer, besides Qt's own two


class SeriesDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        name: str,
        found: Sequence[ImageSeries],
        series: int | None,
        time: int,
        axes: str | None = None,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Choose what to open")
        self._found = found
        self.series = QListWidget()
        self.series.ensurePolished()  # or its rows are placed without the style's padding
        self.series.addItems([f"{n}:  {one}" for n, one in enumerate(found)])
        self.series.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.time = QSpinBox()
        self.time.setKeyboardTracking(False)
        self.time.setAccessibleName("Time point")
        self._slider = QSlider(Qt.Orientation.Horizontal)
        self._slider.setPageStep(1)
        self._time_row = row_of(plain_label("Time point"), self._slider, self.time)
        self.axes = QComboBox()
        self.axes.setAccessibleName("Axes")
        self._axes_row = row_of(plain_label("Read it as"), self.axes)
        self._problem = plain_label(wrap=True)
        buttons, self.open_button = dialog_buttons(self, "Open")
        self.each_button = buttons.addButton("Each as a case", buttons.ButtonRole.ActionRole)
        self.each_button.clicked.connect(lambda: self.done(_EACH))
        are_scenes = all(one.overview and not one.needs_region(None) for one in found)
        self.each_button.setVisible(len(found) > 1 and are_scenes)
        self.open_button.setDefault(True)
        what = f"{len(found)} series" if len(found) > 1 else f"{found[0].times} time points"
        if len(found) == 1 and found[0].with_axes and len(found[0].stored_shape) > 2:
            what = f"an array of {' × '.join(map(str, found[0].stored_shape))}"
        layout = QVBoxLayout(self)
        heading = plain_label(f"{name} holds {what}.", wrap=True)
        for widget in (
            heading,
            self.series,
            self._problem,
            self._axes_row,
            self._time_row,
            buttons,
        ):
            layout.addWidget(widget)
        self.series.setVisible(len(found) > 1)
        self.setMinimumWidth(520 if len(found) > 1 else 360)
        self._slider.valueChanged.connect(self.time.setValue)
        self.time.valueChanged.connect(self._slider.setValue)
        self.series.currentRowChanged.connect(self._show_series)
        self.axes.currentIndexChanged.connect(self._show_times)
        self.series.itemDoubleClicked.connect(lambda: self.open_button.click())
        # Scouts and dose reports are small, and the scan itself is the largest.
        largest = max(found, key=lambda one: (not one.problem, len(one.shape), one.shape))
        self.series.setCurrentRow(found.index(largest) if series is None else series)
        if axes is not None:
            self.axes.setCurrentIndex(max(self.axes.findData(axes), 0))
        self.time.setValue(time)

    def choices(self) -> dict[str, Any]:
        index = self.series.currentRow()
        self.time.interpretText()
        time = self.time.value() if self._chosen().needs_time else None
        axes = self.axes.currentData()
        is_told = self.axes.currentIndex() > 0 or self._found[index].axes_guessed
        return {"series": index, "time": time, **({"axes": axes} if is_told and axes else {})}

    def _chosen(self) -> ImageSeries:
        chosen, axes = self._found[self.series.currentRow()], self.axes.currentData()
        return (
            chosen.with_axes(axes) if chosen.with_axes and self.axes.currentIndex() > 0 else chosen
        )

    def _show_times(self) -> None:
        chosen = self._chosen()
        for control in (self._slider, self.time):
            control.setRange(0, chosen.times - 1 if chosen.needs_time else 0)
        self._time_row.setEnabled(chosen.needs_time)
        self._time_row.setVisible(chosen.needs_time or any(one.needs_time for one in self._found))

    def _show_series(self, index: int) -> None:
        chosen = self._found[index]
        self.axes.clear()
        if len(shape := chosen.stored_shape) > 2:
            for axes in dict.fromkeys([chosen.axes, *(chosen.other_axes or plausible_axes(shape))]):
                self.axes.addItem(f"{describe_axes(axes, shape)} ({axes})", axes)
        self._axes_row.setVisible(self.axes.count() > 1)
        self._show_times()
        self._problem.setText(f"This series cannot be opened: {chosen.problem}")
        self._problem.setVisible(bool(chosen.problem))
        self.open_button.setEnabled(not chosen.problem)


class SeriesCommands:
    def __init__(self, workspace: Workbench) -> None:
        self._workspace = workspace
        workspace.files.chooser = lambda path, error: self._ask(path, error.found)
        tip = "Open another series or time point, or say which axes are slices, channels and time"
        self._action = workspace.add_action(
            "File", "Series, time and axes…", self._switch, section=10, tip=tip
        )
        workspace.session.document_changed.connect(self._show_state)

    def _show_state(self) -> None:
        image = self._workspace.session.image
        has_others = (
            image.source.series is not None or image.source.time is not None or image.source.files
        )
        has_axes = image.ndim == 3 or image.channels
        self._action.setEnabled(image.source.path is not None and bool(has_others or has_axes))

    def _ask(
        self,
        path: Path,
        found: Sequence[ImageSeries],
        series: int | None = None,
        time: int = 0,
        axes: str | None = None,
    ) -> dict[str, Any] | None:
        dialog = SeriesDialog(self._workspace, path.name, found, series, time, axes)
        answer = dialog.exec()
        choices = dialog.choices() if answer == QDialog.DialogCode.Accepted else None
        dialog.deleteLater()
        if answer == _EACH:
            self._workspace.files.part_series(path, len(found))
        return choices

    def _open(self, path: Path, choices: dict[str, Any]) -> None:
        """In a study, the axes hold for all the cases whose files leave them open."""
        workspace, case = self._workspace, self._workspace.case
        is_only_axes = choices.get("axes") and not choices["series"] and choices["time"] is None
        if case is None or not is_only_axes:
            workspace.files.open(path, **choices)
            return
        case.study.change(axes=choices["axes"])
        if case.study.settings.axes_for(path):
            hint = f"Cases with no saved work now open as {choices['axes']}."
            case.go_to(case.name, lambda: workspace.set_hint(hint))
        else:
            workspace.files.open(path, **choices)

    def _switch(self) -> None:
        workspace, image = self._workspace, self._workspace.session.image

        def offer(result: tuple[Path, list[ImageSeries]]) -> None:
            path, found = result
            is_same = path == image.source.path
            if len(found) > 1 or found[0].needs_time or len(found[0].stored_shape) > 2:
                series = (
                    image.source.series
                    if is_same and (image.source.series or 0) < len(found)
                    else None
                )
                if (
                    choices := self._ask(
                        path, found, series, image.source.time or 0, image.source.axes
                    )
                ) is not None:
                    self._open(path, choices)
            elif is_same:
                workspace.shell.report(InputError(f"{path.name} holds only this image."))
            else:
                workspace.files.open(path)

        workspace.jobs.start("Listing series", lambda progress: find_again(image, progress), offer)
