"""Comparing a whole study with reference masks, and the table of the result."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QTabWidget,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
)

from core.errors import Progress
from gui.segment.host import ObjectHost
from gui.shell import dialogs, exports
from gui.widgets.controls import flat_list, plain_label

if TYPE_CHECKING:
    import pandas as pd

    from core.sessions.study_comparison import StudyComparison

_OWN, _FOLDER = "The cases' own masks", "A folder of masks…"
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


def compare_study(workspace: ObjectHost) -> None:
    case, parent = workspace.case, workspace.window()
    if case is None or not workspace.shell.may_discard(workspace):
        return
    study, answer, folder = case.study, _FOLDER, None
    if any(each.mask for each in study.cases.values()):
        question = "Compare the saved work of every case with which reference?"
        answer = dialogs.ask(parent, question, [_OWN, _FOLDER, "Cancel"])
    if answer == _FOLDER:
        folder = dialogs.ask_folder(parent, "The folder of reference masks")
    if answer != _OWN and folder is None:
        return

    def work(progress: Progress) -> "StudyComparison":
        from core.sessions import study_comparison

        return study_comparison.compare_study(study, folder, progress=progress)

    def go_to(title: str) -> None:
        if workspace.case and workspace.case.study.path == study.path:
            names = {title: name for name, title in study.titles.items()}
            workspace.case.go_to(names[title], lambda: None)

    def show(result: "StudyComparison") -> None:
        StudyScores(workspace, result, go_to).show()

    workspace.jobs.latest(compare_study, "Comparing the study", work, show)


class StudyScores(QDialog):
    def __init__(
        self, workspace: ObjectHost, result: "StudyComparison", go_to: Callable[[str], None]
    ) -> None:
        super().__init__(workspace.window())
        self.setWindowTitle("Comparison of the study")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        tables = {"By label": result.summary, "By case": result.cases}
        self.tabs = QTabWidget()
        for (title, table), column in zip(tables.items(), (-1, 0), strict=True):
            listing = _listing(table)
            at = column % len(table.columns)
            listing.itemDoubleClicked.connect(lambda row, _, at=at: go_to(row.text(at)))
            self.tabs.addTab(listing, title)

        def save() -> None:
            title = self.tabs.tabText(self.tabs.currentIndex())
            what = "comparison_" + title.lower().replace(" ", "_")
            exports.export_table(workspace, what, lambda _: tables[title], of="study")

        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        self.save = buttons.addButton("Save this table…", QDialogButtonBox.ButtonRole.ActionRole)
        self.save.clicked.connect(save)
        buttons.rejected.connect(self.reject)
        caption = (
            "A label that only one side has is missed: its Dice is 0, and it has no distances. "
            "Double-click a row to open its case."
        )
        self.caption = plain_label("\n".join([caption, *result.notes[:5]]), wrap=True)
        layout = QVBoxLayout(self)
        for widget in (self.tabs, self.caption, buttons):
            layout.addWidget(widget)
        widest = max(tree.header().length() for tree in self.findChildren(QTreeWidget))
        self.resize(min(widest + 60, workspace.window().width()), 420)


class _Row(QTreeWidgetItem):
    """Sorts by its values, and not by their text."""

    def __init__(self, values: tuple[Any, ...]) -> None:
        super().__init__(
            ["" if v is None else f"{v:.3f}" if type(v) is float else str(v) for v in values]
        )
        self._keys = [(value is None, value) for value in values]
        for column, value in enumerate(values):
            if not isinstance(value, str):
                self.setTextAlignment(column, _RIGHT)

    def __lt__(self, other: Any) -> bool:
        column = self.treeWidget().sortColumn()
        return self._keys[column] < other._keys[column]


def _listing(table: "pd.DataFrame") -> QTreeWidget:
    listing = flat_list(*(title[0].upper() + title[1:] for title in table.columns))
    listing.header().setStretchLastSection(False)
    cells = table.astype(object).where(table.notna(), None)
    listing.addTopLevelItems([_Row(row) for row in cells.itertuples(index=False, name=None)])
    listing.header().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
    listing.setSortingEnabled(True)
    for column in range(len(table.columns)):
        listing.resizeColumnToContents(column)
        if table.dtypes.iloc[column].kind in "if":
            listing.headerItem().setTextAlignment(column, _RIGHT)
    return listing
