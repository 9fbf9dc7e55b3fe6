"""A panel: one page under its title, or several under their tabs."""

from typing import Literal

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QCloseEvent
from PySide6.QtWidgets import (
    QDockWidget,
    QFrame,
    QHBoxLayout,
    QScrollArea,
    QStackedWidget,
    QTabBar,
    QWidget,
)

from gui.widgets.controls import heading, icon_button

# In a narrow window, the upper left is the upper place on the right.
# One at the "side" has no button: it stands on the left for as long as it is offered.
Place = Literal["upper", "lower", "upper left", "bottom", "side"]


class Panel(QDockWidget):
    closed = Signal()

    def __init__(self, owner: QWidget, place: Place, action: QAction) -> None:
        super().__init__(title := action.text(), owner)
        self.place, self.action = place, action
        self.is_empty = False
        self.titles: list[str] = []  # of its pages
        self.setObjectName(title)
        self._pages, self._heading = QStackedWidget(), heading(title)
        self.tabs = QTabBar(drawBase=False, expanding=False, usesScrollButtons=False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tabs.currentChanged.connect(self._pages.setCurrentIndex)
        self.setWidget(self._pages)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)  # see Keyboard
        self.close_button = icon_button("close", "Close this panel", self.close, 14)
        bar = QFrame()
        bar.setObjectName("title")
        row = QHBoxLayout(bar)
        row.setContentsMargins(7, 0, 2, 0)
        row.addWidget(self._heading)
        row.addWidget(self.tabs)
        row.addStretch()
        row.addWidget(self.close_button)
        row.addStrut(28)
        self.close_button.setVisible(place != "side")
        self.setTitleBarWidget(bar)

    def add_page(self, title: str, widget: QWidget) -> None:
        self.titles.append(title)
        self._pages.addWidget(widget)
        self.tabs.addTab(title)
        self.offer_page(title, True)

    def offer_page(self, title: str, is_offered: bool) -> None:
        index = self.titles.index(title)
        if not is_offered and index == self.tabs.currentIndex():
            self.tabs.setCurrentIndex(0)
        # A call that changes nothing makes Qt forget that the last one changed the bar's width.
        if self.tabs.isTabVisible(index) != is_offered:
            self.tabs.setTabVisible(index, is_offered)
        has_choice = sum(map(self.tabs.isTabVisible, range(self.tabs.count()))) > 1
        self.tabs.setVisible(has_choice)
        self._heading.setVisible(not has_choice)

    def show_page(self, title: str) -> None:
        self.offer_page(title, True)
        self.tabs.setCurrentIndex(self.titles.index(title))

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.action.isChecked():
            self.closed.emit()

    def wanted_height(self) -> int:
        widget = self._pages.currentWidget()
        inner = widget.widget() if isinstance(widget, QScrollArea) else widget
        assert inner is not None
        height = inner.heightForWidth(self.width()) if inner.hasHeightForWidth() else -1
        return 32 + (inner.sizeHint().height() if height < 0 else height)
