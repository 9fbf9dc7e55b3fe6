"""Small widgets that all workspaces use."""

import html
import sys
from collections.abc import Callable

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFrame,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QMainWindow,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QStyle,
    QStyleOptionComboBox,
    QStylePainter,
    QToolBar,
    QToolButton,
    QTreeWidget,
    QWidget,
)

from gui.widgets import theme

_BANNER_WIDTH = 620


def native_keys(text: str) -> str:
    """With the keys named as on this computer's keyboard."""
    return text.replace("Ctrl+", "⌘").replace("Alt+", "⌥") if sys.platform == "darwin" else text


class _Label(QLabel):
    def setText(self, text: str) -> None:
        super().setText(native_keys(text))


def plain_label(text: str = "", wrap: bool = False) -> QLabel:
    """A label that never reads its text as markup."""
    label = _Label(wordWrap=wrap, textFormat=Qt.TextFormat.PlainText)
    label.setText(text)
    return label


def faint_label(text: str = "") -> QLabel:
    """What stands in the middle of a panel that has nothing to show."""
    label = plain_label(text, wrap=True)
    label.setAlignment(Qt.AlignmentFlag.AlignCenter)
    label.setProperty("role", "faint")
    return label


def heading(text: str) -> QLabel:
    label = plain_label(text)
    label.setProperty("role", "heading")
    return label


def plain_tip(text: str) -> str:
    """A tooltip that wraps, and never reads its text as markup."""
    return "<qt>" + html.escape(native_keys(text)).replace("\n", "<br>") + "</qt>"


def text_button(text: str, tip: str, slot: Callable[[], object]) -> QToolButton:
    button = QToolButton()
    button.setText(text)
    button.setToolTip(plain_tip(tip))
    button.clicked.connect(lambda: slot())
    return button


def icon_button(icon: str, tip: str, slot: Callable[[], object], size: int = 18) -> QToolButton:
    button = text_button("", tip, slot)
    button.setAutoRaise(True)
    button.setIconSize(QSize(size, size))
    button.setAccessibleName(tip)
    theme.set_icon(button, icon)
    return button


def action_button(action: QAction, with_text: bool = False) -> QToolButton:
    button = QToolButton(autoRaise=not with_text)
    button.setDefaultAction(action)
    if with_text:
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return button


def primary_button(action: QAction) -> QToolButton:
    """For the one thing to do next. It has no icon, which would not show on its colour."""
    button = action_button(action, with_text=True)
    button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextOnly)
    button.setProperty("role", "primary")
    return button


def check_box(text: str, tip: str = "", checked: bool = False) -> QCheckBox:
    box = QCheckBox(text)
    box.setToolTip(plain_tip(tip) if tip else "")
    box.setChecked(checked)
    return box


def flat_list(*titles: str) -> QTreeWidget:
    tree = QTreeWidget()
    tree.setRootIsDecorated(False)
    tree.setUniformRowHeights(True)
    tree.setHeaderLabels(titles)
    return tree


def dialog_buttons(dialog: QDialog, verb: str) -> tuple[QDialogButtonBox, QPushButton]:
    """Cancel beside Open, Save or Ok, and that button, which accepts the dialog."""
    kinds = QDialogButtonBox.StandardButton
    buttons = QDialogButtonBox(kinds[verb] | kinds.Cancel)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    return buttons, buttons.button(kinds[verb])


def two_columns(first: str, second: str, width: int) -> QTreeWidget:
    """A list whose second column is narrow."""
    tree = flat_list(first, second)
    tree.header().setStretchLastSection(False)
    tree.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
    tree.header().resizeSection(1, width)
    return tree


class _ElidingCombo(QComboBox):
    def paintEvent(self, event: QPaintEvent) -> None:
        self.initStyleOption(look := QStyleOptionComboBox())
        box, field = QStyle.ComplexControl.CC_ComboBox, QStyle.SubControl.SC_ComboBoxEditField
        room = self.style().subControlRect(box, look, field, self).width()
        text = look.currentText
        look.currentText = self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, room)
        painter = QStylePainter(self)
        with painter:
            painter.drawComplexControl(box, look)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, look)


def narrow_combo(tip: str) -> QComboBox:
    """A menu that long entries do not widen. They are whole when it opens."""
    menu = _ElidingCombo(minimumContentsLength=5)
    menu.setToolTip(plain_tip(tip))
    menu.setAccessibleName(tip)
    menu.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    menu.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    return menu


def row_of(*widgets: QWidget | None, wide: QWidget | None = None) -> QWidget:
    """Widgets side by side. None is a stretch, and `wide` takes the spare room."""
    row = QWidget()
    layout = QHBoxLayout(row)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        if widget is None:
            layout.addStretch()
        else:
            layout.addWidget(widget, widget is wide)
    return row


def stretch() -> QWidget:
    """For a toolbar, which has none of its own."""
    widget = QWidget()
    widget.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
    return widget


def scrolling(widget: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setWidget(widget)
    return area


class OneLine(_Label):
    """Plain text that is shortened to fit, and whole in its tooltip."""

    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def setText(self, text: str) -> None:
        super().setText(text)
        self.setToolTip(plain_tip(text) if text else "")

    def minimumSizeHint(self) -> QSize:
        return QSize(40, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        room = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, room.width())
        with QPainter(self) as painter:
            painter.drawText(room, self.alignment(), text)


class TwoLines(OneLine):
    """It has the same height whatever it says."""

    def minimumSizeHint(self) -> QSize:
        return QSize(40, 2 * self.fontMetrics().lineSpacing())

    def paintEvent(self, event: QPaintEvent) -> None:
        room, metrics = self.contentsRect(), self.fontMetrics()
        width = 2 * room.width() - 10 * metrics.averageCharWidth()  # a line may end early
        text = metrics.elidedText(self.text(), Qt.TextElideMode.ElideRight, width)
        with QPainter(self) as painter:
            painter.drawText(room, self.alignment() | Qt.TextFlag.TextWordWrap, text)


class Rail(QToolBar):
    """Named buttons down one side of a workspace."""

    def __init__(self, title: str, owner: QMainWindow, side: Qt.ToolBarArea) -> None:
        super().__init__(title, owner, movable=False, iconSize=QSize(20, 20))
        self.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
        self.setObjectName("rail")
        owner.addToolBar(side, self)


class Banner(QFrame):
    """A refusal, shown in place so that it never interrupts the work."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.label = plain_label(wrap=True)
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        close = icon_button("close", "Dismiss", self.hide, 14)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(8, 2, 2, 2)
        layout.addWidget(self.label, 1)
        layout.addWidget(close)
        self.hide()

    @property
    def message(self) -> str:
        return "" if self.isHidden() else self.label.text()

    def say(self, text: str) -> None:
        self.label.setText(text)
        self.label.setFixedWidth(min(self.fontMetrics().horizontalAdvance(text) + 8, _BANNER_WIDTH))
        self.label.setMinimumHeight(0)  # or the last message's height would be the least
        self.label.setFixedHeight(self.label.heightForWidth(self.label.width()))
        self.show()
        self.raise_()

    def add(self, text: str) -> None:
        """Say this too, after whatever is showing."""
        if text not in self.message:
            self.say(f"{self.message} {text}".strip())
