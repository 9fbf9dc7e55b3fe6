"""Commands, and the menus that show those of the workspace in front."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QMenuBar

from gui.shell.menu_plan import Listing, listing_of
from gui.widgets import theme
from gui.widgets.controls import plain_tip

MENUS = ("File", "Edit", "Tools", "Objects", "Data", "Run", "View", "Lessons", "Help")


@dataclass(frozen=True)
class Entry:
    menu: str  # such as "File", or "File/Export" for a submenu
    section: int  # sections are in rising order, with a line between them
    action: QAction
    owner: Any  # the workspace that it belongs to, or None for all


def make_action(
    parent: QObject,
    text: str,
    slot: Callable[..., Any],
    *,
    icon: str = "",
    shortcut: str = "",
    tip: str = "",
    checked: bool | None = None,
) -> QAction:
    """With `checked` it is a switch, and `slot` gets its state. Part shortcuts with "; "."""
    action = QAction(text, parent)
    action.setShortcuts(QKeySequence.listFromString(shortcut) if shortcut else [])
    keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    action.setToolTip(plain_tip((tip or text.rstrip("…")) + (f"  ({keys})" if keys else "")))
    if icon:
        theme.set_icon(action, icon)
    if checked is None:
        action.triggered.connect(lambda: slot())
    else:
        action.setCheckable(True)
        action.setChecked(checked)
        action.toggled.connect(slot)
    return action


class Menus:
    def __init__(self, bar: QMenuBar) -> None:
        self.entries: list[Entry] = []
        self._window = bar.window()
        self._listings: dict[Entry, Listing] = {}
        self._front: QObject | None = None
        self._only: Collection[str] = MENUS
        self._menus: dict[str, QMenu] = {name: bar.addMenu(f"&{name}") for name in MENUS}

    def __getitem__(self, name: str) -> QMenu:
        return self._menus[name]

    def add(self, entry: Entry, otherwise: Listing = Listing.NEVER) -> None:
        """`otherwise` is for a command that the plan does not name."""
        parent, _, title = entry.menu.rpartition("/")
        if entry.menu not in self._menus:
            self._menus[entry.menu] = QMenu(title, self._menus[parent])
            submenu = self._menus[entry.menu].menuAction()
            self.add(Entry(parent, entry.section, submenu, None), Listing.ALWAYS)
        self.entries.append(entry)
        self._listings[entry] = listing_of(entry.menu, entry.action.text(), otherwise)
        entry.action.visibleChanged.connect(lambda: self._hide_if_empty(entry.menu))
        if self._listings[entry] is Listing.WHERE_IT_APPLIES:
            entry.action.enabledChanged.connect(lambda: self._fill(entry.menu))
        if self._front is not None and self._is_offered(entry):
            self._window.addAction(entry.action)
            self._fill(entry.menu)

    def show(self, workspace: QObject, only: Collection[str] = MENUS) -> None:
        """The workspace's commands are offered `only` in these menus."""
        for entry in self.shown():
            self._window.removeAction(entry.action)
        self._front, self._only = workspace, only
        self._window.addActions([entry.action for entry in self.shown()])  # for their shortcuts
        for name in reversed(self._menus):  # submenus first
            self._fill(name)

    def shown(self) -> list[Entry]:
        """Those on offer, in a menu or not."""
        return list(filter(self._is_offered, self.entries))

    def _is_offered(self, entry: Entry) -> bool:
        is_front = entry.owner is self._front and entry.menu.split("/")[0] in self._only
        return entry.owner is None or is_front

    def _is_listed(self, entry: Entry) -> bool:
        if (listing := self._listings[entry]) is Listing.WHERE_IT_APPLIES:
            return entry.action.isEnabled()
        return listing is Listing.ALWAYS

    def _fill(self, name: str) -> None:
        menu = self._menus[name]
        # PySide's `clear` would invalidate the actions of submenus and panels.
        for action in menu.actions():
            menu.removeAction(action)
            if action.isSeparator():
                action.deleteLater()
        menu.setToolTipsVisible(True)
        entries = [e for e in self.shown() if e.menu == name and self._is_listed(e)]
        entries.sort(key=lambda entry: entry.section)
        for _, section in groupby(entries, key=lambda entry: entry.section):
            menu.addActions([entry.action for entry in section])
            menu.addSeparator()
        self._hide_if_empty(name)

    def _hide_if_empty(self, name: str) -> None:
        menu = self._menus[name]
        is_used = any(each.isVisible() and not each.isSeparator() for each in menu.actions())
        menu.menuAction().setVisible(is_used)
