"""A pandas table in a Qt view."""

from typing import TYPE_CHECKING, Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QEvent, QItemSelectionModel, QModelIndex, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTableView

if TYPE_CHECKING:
    import pandas as pd

Role = Qt.ItemDataRole
_ROOT = QModelIndex()


def cell_text(value: Any) -> str:
    if isinstance(value, float | np.floating):
        value = float(value)
        form = ",.0f" if 1e4 <= abs(value) < 1e10 else ".10g" if value % 1 == 0 else ".5g"
        text = "" if value != value else format(value + 0.0, form)
        return text.replace("-", "−")
    return "" if value is None else str(value)[:200]


def ignore_selection(header: QHeaderView) -> None:
    """Or it asks about every row whenever it paints, to see whether a whole column is selected."""
    header.setSelectionModel(QItemSelectionModel(header.model(), header))


class FrameModel(QAbstractTableModel):
    def __init__(self, view: "FrameView") -> None:
        super().__init__(view)
        self.titles: list[str] = []
        self.order = np.zeros(0, int)  # the table's row in each row of the view
        self._table: Any = None
        self._columns: list[Any] = []
        self._sorted_by = (-1, Qt.SortOrder.AscendingOrder)

    def set_table(self, table: "pd.DataFrame | None") -> None:
        self.beginResetModel()
        self._table = table
        self.titles = [] if table is None else list(map(str, table.columns))
        self._columns = [] if table is None else [column.array for _, column in table.items()]
        self.order = np.arange(0 if table is None else len(table))
        column, order = self._sorted_by
        if 0 <= column < len(self.titles):
            values = self._table.iloc[:, column].reset_index(drop=True)
            is_rising = order == Qt.SortOrder.AscendingOrder
            self.order = values.sort_values(ascending=is_rising, kind="stable").index.to_numpy()
        self.endResetModel()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._sorted_by = column, order
        self.set_table(self._table)

    def rowCount(self, parent: Any = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.order)

    def columnCount(self, parent: Any = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.titles)

    def data(self, index: Any, role: int = Role.DisplayRole) -> Any:
        if role == Role.DisplayRole:
            return cell_text(self._columns[index.column()][self.order[index.row()]])
        if role == Role.TextAlignmentRole and self._columns[index.column()].dtype.kind in "iuf":
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        return None

    def headerData(self, section: int, side: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if role == Role.TextAlignmentRole and side == Qt.Orientation.Horizontal:
            is_number = self._columns[section].dtype.kind in "iuf"
            across = Qt.AlignmentFlag.AlignRight if is_number else Qt.AlignmentFlag.AlignLeft
            return across | Qt.AlignmentFlag.AlignVCenter
        if role != Role.DisplayRole:
            return None
        if side == Qt.Orientation.Horizontal:
            return self.titles[section][:60]
        return str(self._table.index[self.order[section]])[:60]


class FrameView(QTableView):
    def __init__(self, sortable: bool = False, row_names: bool = False) -> None:
        super().__init__()
        self.rows = FrameModel(self)
        self._widths: list[int] = []  # that the columns need
        self._max_rows = 0
        self.setModel(self.rows)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.verticalHeader().setVisible(row_names)
        self._fit_rows()
        self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        ignore_selection(self.horizontalHeader())
        self.setSortingEnabled(sortable)

    def show_whole(self, table: "pd.DataFrame", max_rows: int = 6) -> None:
        """A small table, in just the height that it needs."""
        self.show_table(table)
        self._max_rows = max_rows
        self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.FontChange:
            self._fit_rows()
            self._widths = [0] * len(self._widths)
            self._measure()

    def _fit_rows(self) -> None:
        self.verticalHeader().setDefaultSectionSize(round(1.3 * self.fontMetrics().height()))

    def _fit(self) -> None:
        """A table that cannot be sorted shares the spare width among its columns."""
        spare = self.viewport().width() - sum(self._widths)
        if not self.isSortingEnabled():
            for column, width in enumerate(self._widths):
                self.setColumnWidth(column, width + max(spare, 0) // len(self._widths))
        if self._max_rows:
            rows = self.verticalHeader().defaultSectionSize() * min(
                self.rows.rowCount(), self._max_rows
            )
            bar = self.horizontalScrollBar().sizeHint().height() * (spare < 0)
            self.setFixedHeight(rows + self.horizontalHeader().sizeHint().height() + 4 + bar)

    def show_table(self, table: "pd.DataFrame | None") -> None:
        """The scroll position stays, and columns only widen while their titles stay."""
        rows, earlier = self.rows, self.rows.titles
        rows.set_table(table)
        if rows.titles != earlier:
            self._widths = [0] * min(len(rows.titles), 80)
        self._measure()

    def _measure(self) -> None:
        rows, count = self.rows, self.rows.rowCount()
        sampled = {*range(min(count, 3)), count // 2, count - 1} if count else set()
        width_of = self.fontMetrics().horizontalAdvance
        for column, title in enumerate(rows.titles[:80]):
            cells = [rows.data(rows.index(row, column))[:30] for row in sampled]
            needed = max(map(width_of, [title[:60] + "  " * self.isSortingEnabled(), *cells])) + 14
            if needed > self._widths[column]:
                self._widths[column] = needed
                self.setColumnWidth(column, needed)
        self._fit()
