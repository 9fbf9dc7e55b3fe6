"""The command palette: any action, found by typing part of its name."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QTextDocumentFragment
from PySide6.QtWidgets import (
    QApplication,
    QFrame,
    QHeaderView,
    QLineEdit,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
)

from gui.shell.actions import Entry
from gui.shell.menu_plan import PANELS
from gui.shell.shell import Shell
from gui.widgets import theme

_MAX_ROWS = 60
_LIST_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


class Palette(QFrame):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell, Qt.WindowType.Popup)
        self.setObjectName("palette")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._shell = shell
        self._entries = {
            entry: f"{entry.menu} {_plain(entry.action.toolTip())}".lower()
            for entry in shell.menus.entries
            if entry.action.isVisible() and entry.action.text() and not entry.action.menu()
        }
        self.found: list[Entry] = []
        self.query = QLineEdit(placeholderText="Type a command, a panel or a lesson")
        self.query.textChanged.connect(self._search)
        self.list = QTreeWidget(columnCount=3)
        self.list.setHeaderHidden(True)
        self.list.setRootIsDecorated(False)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.header().setStretchLastSection(False)
        self.list.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.list.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.list.itemClicked.connect(self._run)
        layout = QVBoxLayout(self)
        layout.addWidget(self.query)
        layout.addWidget(self.list)
        self.resize(620, 400)
        self.move(shell.mapToGlobal(QPoint((shell.width() - self.width()) // 2, 70)))
        self._search()
        self.show()
        self.query.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _LIST_KEYS:
            self.list.keyPressEvent(event)
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._run()
        else:
            super().keyPressEvent(event)

    def _search(self) -> None:
        """Names come before menus and tooltips, so that Enter runs only what was named."""
        query = self.query.text().lower().strip()
        words, ranked = query.split(), []
        for entry, about in self._entries.items():
            name = entry.action.text().replace("&&", "&").lower()
            if all(word in name or word in about for word in words):
                is_elsewhere = entry.owner not in (None, self._shell.front)
                misses = sum(word not in name for word in words)
                closeness = (not name.startswith(query), len(name) * bool(query))
                rank = (misses, not entry.action.isEnabled(), is_elsewhere, *closeness)
                ranked.append((rank, entry))
        self.found = [entry for _, entry in sorted(ranked, key=lambda pair: pair[0])][:_MAX_ROWS]
        self.list.clear()
        for entry in self.found:
            action, place = entry.action, entry.menu.rpartition("/")[2]
            if entry.owner is not None and entry.owner is not self._shell.front:
                place = f"{entry.owner.key.title()}: {place}"
            keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            item = QTreeWidgetItem(self.list, [action.text().replace("&&", "&"), place, keys])
            item.setForeground(1, theme.ink(140))
            item.setDisabled(not action.isEnabled())
        if self.found and self.found[0].action.isEnabled():
            self.list.setCurrentIndex(self.list.model().index(0, 0))

    def _run(self) -> None:
        row = self.list.currentIndex().row()
        if row < 0 or not (entry := self.found[row]).action.isEnabled():
            QApplication.beep()
            return
        self.close()
        if entry.owner is not None:
            self._shell.show_workspace(entry.owner.key)
        if not (entry.menu == PANELS and entry.action.isChecked()):  # asking for one never shuts it
            entry.action.trigger()


def install(shell: Shell) -> None:
    look = {"icon": "magnify", "shortcut": "Ctrl+P; Ctrl+Shift+P"}
    action = shell.add_action("Help", "Find a command…", lambda: Palette(shell), section=10, **look)
    shell.top_bar.corner.addAction(action)


def _plain(tip: str) -> str:
    return QTextDocumentFragment.fromHtml(tip).toPlainText()
