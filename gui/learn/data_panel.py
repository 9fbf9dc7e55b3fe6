"""The table, its target and features, and how its rows are shared out."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QRectF, QSignalBlocker, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import (
    QComboBox,
    QFormLayout,
    QStyledItemDelegate,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from core.errors import counted
from core.learning.datasets import TITLES
from core.learning.distributions import Distribution, distributions
from core.learning.splits import SPLITS
from gui.learn.files import TableFiles
from gui.learn.session import LearnSession
from gui.widgets.colours import colour
from gui.widgets.controls import (
    action_button,
    narrow_combo,
    plain_label,
    plain_tip,
    row_of,
    text_button,
    two_columns,
)

_QUICK_CELLS = 50_000
_SHAPE = Qt.ItemDataRole.UserRole


class Bars(QStyledItemDelegate):
    """A column's distribution, or why it is left out."""

    def paint(self, painter: QPainter, option: Any, index: Any) -> None:
        super().paint(painter, option, index)
        found: Distribution | None = index.data(_SHAPE)
        if found is None or index.data():
            return
        room = QRectF(option.rect).adjusted(2, 2, -2, -1)
        width = room.width() / max(len(found.bars), 6)
        shade = colour("input" if found.is_number else "data")
        for at, share in enumerate(found.bars):
            height = max(share * room.height(), share > 0)
            bar = QRectF(room.left() + at * width, room.bottom() - height, width - 1, height)
            painter.fillRect(bar, shade)


class DataPanel(QWidget):
    def __init__(self, session: LearnSession, files: TableFiles) -> None:
        super().__init__()
        self._session, self._files = session, files
        self._described: Any = None
        self.source = _menu("A built-in table", self._choose_source)
        for name, title in TITLES.items():
            self.source.addItem(title, name)
        self.source.setMaxVisibleItems(len(TITLES) + 1)
        self.target = _menu("What to predict", lambda name: session.update_task(target=name))
        tip = "The shares of training, validation and test rows"
        self.split = _menu(tip, lambda split: session.update_task(split=split))
        for split in SPLITS:
            self.split.addItem(split, split)
        tip = "Rows with one value in this column, such as one image, stay in one part and fold"
        self.groups = _menu(tip, lambda name: session.update_task(groups=name))
        self.features = self._make_list()
        self.facts = plain_label(wrap=True)
        self._lay_out()
        session.task_changed.connect(self._show_task)

    def _make_list(self) -> QTreeWidget:
        tree = two_columns("Features", "Values", 76)
        tree.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
        tree.setItemDelegateForColumn(1, Bars(tree))
        tree.itemChanged.connect(self._tick)
        return tree

    def _lay_out(self) -> None:
        session, files = self._session, self._files
        shuffle = text_button(
            "Shuffle",
            "Share the rows out again",
            lambda: session.update_task(seed=session.task.seed + 1),
        )
        self.all = text_button("All", "Every column but those left out", self._tick_all)
        self.none = text_button("None", "No column", lambda: session.update_task(features=()))
        source = row_of(self.source, action_button(files.open), action_button(files.reread))
        split = row_of(self.split, shuffle)
        self._details = QWidget()
        form = QFormLayout(self._details)
        form.setContentsMargins(0, 0, 0, 0)
        form.setVerticalSpacing(4)
        form.addRow("Target", self.target)
        form.addRow(self.features)
        form.addRow(row_of(self.all, self.none, None))
        form.addRow("Split", split)
        form.addRow("Groups", self.groups)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 4, 6, 4)
        layout.addWidget(source)
        layout.addWidget(self.facts)
        layout.addWidget(self._details, 1)
        layout.addStretch()

    def _choose_source(self, name: str) -> None:
        if name:  # the user's own table, which is open already, has none
            self._files.open_built_in(name)

    def _items(self) -> list[Any]:
        return [self.features.topLevelItem(at) for at in range(self.features.topLevelItemCount())]

    def _show_task(self, is_new: bool) -> None:
        task = self._session.task
        names = list(task.table.columns)
        self.source.removeItem(self.source.findData(""))
        if not task.builtin:
            self.source.insertItem(0, task.name, "")
        self.source.setCurrentIndex(self.source.findData(task.builtin))
        self._details.setVisible(not task.is_curve)
        size = f"{counted(len(task.table), 'row')}, {counted(len(task.features), 'feature')}."
        self.facts.setText("A curve needs no table." if task.is_curve else size)
        with QSignalBlocker(self.features):
            if is_new:
                self._fill(names)
            for item, name in zip(self._items(), names, strict=True):
                is_on = name in task.features
                item.setCheckState(0, Qt.CheckState.Checked if is_on else Qt.CheckState.Unchecked)
                item.setDisabled(name in (task.target, task.groups))
        self.target.setCurrentIndex(self.target.findData(task.target))
        self.groups.setCurrentIndex(max(self.groups.findData(task.groups), 0))
        self.split.setCurrentIndex(self.split.findData(task.split))
        if task.table is not self._described:
            self._describe(task.table)

    def _fill(self, names: list[str]) -> None:
        self.features.clear()
        self.features.addTopLevelItems([QTreeWidgetItem([name]) for name in names])
        for menu in (self.target, self.groups):
            menu.clear()
        self.groups.addItem("none", None)
        for name in names:
            self.target.addItem(name[:80], name)
            self.groups.addItem(name[:80], name)

    def _describe(self, table: Any) -> None:
        def show(found: dict[str, Distribution]) -> None:
            if table is not self._session.task.table:
                return
            with QSignalBlocker(self.features):
                for item, (name, each) in zip(self._items(), found.items(), strict=True):
                    item.setData(1, _SHAPE, each)
                    item.setText(1, "left out" * bool(each.left_out))
                    why = f"\nLeft out unless you tick it: {each.left_out}." * bool(each.left_out)
                    for column in (0, 1):
                        item.setToolTip(column, plain_tip(f"{name}\n{each.summary}{why}"))
            self.features.viewport().update()

        self._described = table
        if table.size > _QUICK_CELLS:
            self._session.jobs.start("", lambda _: distributions(table), show)
        else:
            show(distributions(table))

    def _tick(self) -> None:
        ticked = [item for item in self._items() if item.checkState(0) == Qt.CheckState.Checked]
        self._session.update_task(features=tuple(item.text(0) for item in ticked))

    def _tick_all(self) -> None:
        self._session.update_task(
            features=tuple(item.text(0) for item in self._items() if not item.text(1))
        )


def _menu(tip: str, choose: Callable[[Any], object]) -> QComboBox:
    menu = narrow_combo(tip)
    menu.activated.connect(lambda: choose(menu.currentData()))
    return menu
