"""The tools down the left side, a button for each family, and the chosen one's options above."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QMainWindow, QWidget

from gui.widgets import theme
from gui.widgets.controls import Rail, heading

GROUPS = ("select", "outline", "stroke", "paint", "measure", "teach")


class ToolRail(Rail):
    def __init__(self, owner: QMainWindow) -> None:
        super().__init__("Tools", owner, Qt.ToolBarArea.LeftToolBarArea)
        self.buttons: dict[str, QAction] = {}  # each chooses its family's last used tool
        self._families: dict[str, list[QAction]] = {}
        self.options, self._title = QWidget(), heading("")
        self.variants = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.variants.setAccessibleName("Tool")
        self.variants.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.variants.activated.connect(lambda: self.variants.currentData().trigger())
        self._row = QHBoxLayout(self.options)
        self._row.setContentsMargins(2, 0, 0, 0)
        self._row.setSpacing(6)
        self._row.addWidget(self._title)
        self._row.addWidget(self.variants)
        self._shown: Sequence[QWidget] = ()
        self._starts = {group: self.addSeparator() for group in (*GROUPS, "")}
        for line in self._starts.values():
            line.setVisible(False)

    def add(
        self,
        action: QAction,
        group: str,
        family: str,
        icon: str,
        options: Callable[[], Sequence[QWidget]],
    ) -> None:
        """`options` is called once, when the tool is first chosen. Tools may share a widget."""
        made: list[Sequence[QWidget]] = []

        def stand_for_family() -> None:
            button.setData(action)
            button.setToolTip(action.toolTip())
            theme.set_icon(button, icon)

        def show(is_on: bool) -> None:
            button.setChecked(any(each.isChecked() for each in self._families[family]))
            if is_on:
                made[:] = made or [options()]
                stand_for_family()
                self._show_options(action, self._families[family], made[0])

        if is_first := family not in self.buttons:
            self._add_button(group, family)
        button = self.buttons[family]
        self._families[family].append(action)
        if is_first:
            stand_for_family()
        action.toggled.connect(show)

    def _add_button(self, group: str, family: str) -> None:
        def choose() -> None:
            button.setChecked(True)
            button.data().trigger()

        button = self.buttons[family] = QAction(family, self, checkable=True)
        button.triggered.connect(choose)
        self._families[family] = []
        self.insertAction(list(self._starts.values())[GROUPS.index(group) + 1], button)

    def _show_options(
        self, tool: QAction, family: Sequence[QAction], widgets: Sequence[QWidget]
    ) -> None:
        self._title.setText(tool.text())
        self._title.setVisible(len(family) == 1)
        self.variants.setVisible(len(family) > 1)
        self.variants.clear()
        for each in family:
            self.variants.addItem(each.text(), each)
            row = self.variants.count() - 1
            self.variants.setItemData(row, each.toolTip(), Qt.ItemDataRole.ToolTipRole)
        self.variants.setCurrentIndex(family.index(tool))
        for widget in self._shown:
            self._row.removeWidget(widget)
            widget.hide()
        for widget in widgets:
            self._row.addWidget(widget)
            widget.show()
        self._shown = widgets
