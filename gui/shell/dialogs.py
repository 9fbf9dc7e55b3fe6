"""The questions that must be answered before the work goes on."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from PySide6.QtCore import QSettings, Qt
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QFileDialog,
    QLabel,
    QMessageBox,
    QPushButton,
    QToolButton,
    QWidget,
)

from core.home import home_folder
from gui.widgets import theme

# The name of each kind of file, and its endings.
Kinds = Mapping[str, Sequence[str]]
_ARROWS = {"backButton": "arrow-left", "forwardButton": "arrow-right", "toParentButton": "arrow-up"}


def preferences() -> QSettings:
    return QSettings(str(home_folder() / "settings.ini"), QSettings.Format.IniFormat)


class OpenDialog(QFileDialog):
    """Qt's own, because no system's dialog takes either a file or a folder."""

    def __init__(self, parent: QWidget, ways: Sequence[str]) -> None:
        super().__init__(parent, "Open", _last_folder())
        self.setOption(QFileDialog.Option.DontUseNativeDialog)
        self.setFileMode(QFileDialog.FileMode.ExistingFile)
        self.way, self.folder_button = QComboBox(), QPushButton("Open folder", autoDefault=False)
        self.way.addItems(["whatever it is", *ways])
        self.folder_button.setToolTip("Open what is selected, or else the folder that is shown")
        self.folder_button.clicked.connect(lambda: QDialog.accept(self))
        grid: Any = self.layout()
        row = grid.rowCount()
        for column, widget in enumerate((QLabel("Open as:"), self.way, self.folder_button)):
            grid.addWidget(widget, row, column)
        self.setViewMode(QFileDialog.ViewMode.List)
        for name, icon in _ARROWS.items():  # Qt's own are black in every theme
            theme.set_icon(cast(QToolButton, self.findChild(QToolButton, name)), icon)
        self.resize(780, 500)

    @property
    def path(self) -> str:
        return next(iter(self.selectedFiles()), self.directory().absolutePath())


def ask_to_open(parent: QWidget, ways: Sequence[str]) -> tuple[Path, str] | None:
    """A file or a folder, and which of the `ways` it is to be opened in, if any."""
    dialog = OpenDialog(parent, ways)
    path = _remembered(dialog.path if dialog.exec() else "")
    dialog.deleteLater()
    return None if path is None else (path, dialog.way.currentText())


def ask_open_path(parent: QWidget, title: str, kinds: Kinds) -> Path | None:
    filters = ";;".join([*_filters(kinds), "All files (*)"])
    return _remembered(QFileDialog.getOpenFileName(parent, title, _last_folder(), filters)[0])


def ask_folder(parent: QWidget, title: str) -> Path | None:
    return _remembered(QFileDialog.getExistingDirectory(parent, title, _last_folder()))


def ask_save_path(parent: QWidget, title: str, kinds: Kinds, name: str) -> Path | None:
    """`name` has no ending. A name typed without one gets that of the chosen kind."""
    endings = dict(zip(_filters(kinds), kinds.values(), strict=True))
    dialog = QFileDialog(parent, title, _last_folder(), ";;".join(endings))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(endings[chosen][0]))
    dialog.setDefaultSuffix(next(iter(endings.values()))[0])
    dialog.selectFile(name.replace(".", "_"))
    path = _remembered(dialog.selectedFiles()[0] if dialog.exec() else "")
    dialog.deleteLater()
    return path


def ask(parent: QWidget, question: str, answers: Sequence[str]) -> str:
    """The first answer is the default, and Escape gives the last."""
    box = QMessageBox(QMessageBox.Icon.Question, "ContourLab", question, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    buttons = [box.addButton(answer, QMessageBox.ButtonRole.ActionRole) for answer in answers]
    box.setDefaultButton(buttons[0])
    box.setEscapeButton(buttons[-1])
    box.exec()
    clicked = box.clickedButton()
    box.deleteLater()
    return answers[buttons.index(clicked) if clicked in buttons else -1]


def _filters(kinds: Kinds) -> list[str]:
    return [f"{name} ({' '.join('*' + end for end in ends)})" for name, ends in kinds.items()]


def _last_folder() -> str:
    return str(preferences().value("folder", ""))


def _remembered(chosen: str) -> Path | None:
    if not chosen:
        return None
    preferences().setValue("folder", str(Path(chosen).parent))
    return Path(chosen)
