"""A workspace's panels: where each stands, which are open, and the rail that opens them.

Panels that share a place take turns. Of those that are open, the one opened last shows, unless it
is empty. Each kind of work has its own list of open panels.
"""

from collections.abc import Mapping, Sequence
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QMainWindow, QWidget

from gui.shell.actions import make_action
from gui.shell.dialogs import preferences
from gui.shell.panel import Panel, Place
from gui.widgets import theme
from gui.widgets.controls import Rail

Area = Qt.DockWidgetArea
WIDE = 1700  # a window that has room for two columns
_COLUMN, _WIDE_COLUMN, _MIN_COLUMN = 270, 330, 240
_BOTTOM, _BUTTON_HEIGHT = 260, 43


class Docks:
    def __init__(self, owner: QMainWindow, key: str, layouts: Mapping[str, Sequence[str]]) -> None:
        self.panels: dict[str, Panel] = {}
        self._homes: dict[str, Panel] = {}  # of each page
        self.layout = next(iter(layouts))
        self.rail = Rail("Panels", owner, Qt.ToolBarArea.RightToolBarArea)
        self._owner, self._key, self._defaults = owner, key, layouts
        self._open = {name: self._recalled(name) for name in layouts}
        self._asked_for: set[str] = set()  # shown even while empty
        self._staged: Sequence[str] = ()
        self.presented: set[str] = set()  # the only ones that show while presenting
        self._is_presenting = self._is_wide = False
        self._sized_by_hand = False
        self._shares: dict[Area, object] = {}
        self.is_crowded = False  # so that a lesson puts the rail away in a narrow window
        self._needs_rail = True
        self._line = self.rail.addSeparator()
        self._soon = QTimer(owner, singleShot=True, interval=0)
        self._soon.timeout.connect(self._share_room)
        for corner, area in (
            (Qt.Corner.BottomRightCorner, Area.RightDockWidgetArea),
            (Qt.Corner.BottomLeftCorner, Area.LeftDockWidgetArea),
        ):
            owner.setCorner(corner, area)
        owner.setDockOptions(QMainWindow.DockOption(0))

    def add(self, title: str, widget: QWidget, place: Place, icon: str, tip: str) -> Panel:
        action = make_action(self._owner, title, partial(self._toggle, title), icon=icon, tip=tip)
        action.setCheckable(True)
        theme.refresh(action)
        panel = self.panels[title] = Panel(self._owner, place, action)
        panel.closed.connect(partial(self.close, title))
        panel.tabs.currentChanged.connect(self.fit)
        self.add_page(title, widget, title)
        if place != "bottom":
            widget.setMinimumWidth(max(widget.minimumSizeHint().width(), _MIN_COLUMN))
        if place.startswith("upper"):
            self.rail.insertAction(self._line, action)
        elif place != "side":
            self.rail.addAction(action)
        panel.hide()
        self._dock_all()
        self._show()
        return panel

    def add_page(self, title: str, widget: QWidget, panel: str) -> None:
        self._homes[title] = self.panels[panel]
        self.panels[panel].add_page(title, widget)

    def open(self, title: str) -> None:
        self._homes[title].show_page(title)
        title = self._homes[title].objectName()
        if self._is_presenting:
            self.presented.add(title)
        self._needs_rail = True  # it is the way back from this panel
        others = [each for each in self._open[self.layout] if each != title]
        self._open[self.layout] = [title, *others]
        if self.panels[title].is_empty:
            self._asked_for.add(title)
        self._show()

    def close(self, title: str) -> None:
        """With those that wait behind it, or one of them would take its place."""
        spot = self._spot(title)
        self._open[self.layout] = [
            each
            for each in self._open[self.layout]
            if each not in self.panels or self._spot(each) != spot
        ]
        self._asked_for.discard(title)
        self._needs_rail = True
        self._show()

    def dismiss(self, title: str) -> None:
        """Close it for every kind of work."""
        for name in self._defaults:
            self._open[name] = [each for each in self._open[name] if each != title]
        self._show()

    def set_empty(self, title: str, is_empty: bool) -> None:
        if self.panels[title].is_empty != is_empty:
            self.panels[title].is_empty = is_empty
            self._asked_for.discard(title)
            self._show()

    def set_offered(self, title: str, is_offered: bool) -> None:
        if title not in self.panels:
            self._homes[title].offer_page(title, is_offered)
        elif self.panels[title].action.isVisible() != is_offered:
            self.panels[title].action.setVisible(is_offered)
            self.fit()
            self._show()

    def use_layout(self, name: str, panels: Sequence[str] | None = None) -> None:
        """One with `panels` of its own starts afresh."""
        if name != self.layout or panels is not None:
            self.layout, self._sized_by_hand = name, False
            self._needs_rail = panels is None
            if panels is not None:
                self._open[name], self._staged = list(panels), panels
            self._show()

    def present(self, is_on: bool) -> None:
        self._is_presenting, self._sized_by_hand = is_on, False
        if not is_on:
            self.presented = set()
        for panel in self.panels.values():
            panel.titleBarWidget().setMaximumHeight(0 if is_on else 100)
        self._show()
        self.fit()

    def note_width(self, width: int) -> None:
        if self._is_wide != (width >= WIDE):
            self._is_wide, self._sized_by_hand = width >= WIDE, False
            self._dock_all()
            self._show()
        self.fit()

    def note_resized_by_hand(self) -> None:
        self._sized_by_hand = True
        for panel in self.panels.values():
            if panel.isVisible() and not panel.isFloating() and not self._is_presenting:
                preferences().setValue(
                    self._width_key(self._owner.dockWidgetArea(panel)), panel.width()
                )

    def fit(self) -> None:
        """What a panel holds has changed in height."""
        self._soon.start()

    def reset(self) -> None:
        preferences().remove(f"widths/{self._key}")
        self._open[self.layout] = list(self._defaults.get(self.layout, self._staged))
        self._asked_for, self._sized_by_hand = set(), False
        for panel in self.panels.values():
            panel.setFloating(False)
        self._dock_all()
        self._show()
        self.fit()

    def remember(self) -> None:
        for name in self._defaults:
            preferences().setValue(f"panels/{self._key}/{name}", "|".join(self._open[name]))

    def _width_key(self, area: Area) -> str:
        return f"widths/{self._key}/{area.name}"

    def _recalled(self, name: str) -> list[str]:
        stored = preferences().value(f"panels/{self._key}/{name}")
        return stored.split("|") if isinstance(stored, str) else list(self._defaults[name])

    def _toggle(self, title: str) -> None:
        self.open(title) if self.panels[title].isHidden() else self.close(title)

    def _dock_all(self) -> None:
        self._shares = {}
        for panel in sorted(self.panels.values(), key=lambda each: "lower" in each.place):
            area = (
                Area.BottomDockWidgetArea if panel.place == "bottom" else Area.RightDockWidgetArea
            )
            if panel.place == "side" or ("left" in panel.place and self._is_wide):
                area = Area.LeftDockWidgetArea
            if not panel.isFloating():
                self._owner.addDockWidget(area, panel)

    def _spot(self, title: str) -> object:
        panel = self.panels[title]
        if panel.isFloating():
            return title
        return self._owner.dockWidgetArea(panel), panel.place.split()[0]

    def _show(self) -> None:
        is_spared = self.is_crowded and not (self._needs_rail or self._is_wide)
        self.rail.setVisible(not (self._is_presenting or is_spared))
        fronts: dict[object, str] = {}
        sides = [title for title, panel in self.panels.items() if panel.place == "side"]
        for title in self._open[self.layout] + sides * (self.layout in self._defaults):
            panel = self.panels.get(title)
            holds_column = self.presented == {title}  # the pictures would move if it went
            is_worth_it = panel and (not panel.is_empty or title in self._asked_for or holds_column)
            is_left_out = self._is_presenting and title not in self.presented
            if panel and is_worth_it and panel.action.isVisible() and not is_left_out:
                fronts.setdefault(self._spot(title), title)
        shown = set(fronts.values())
        is_changed = any(p.isHidden() == (title in shown) for title, p in self.panels.items())
        for title, panel in sorted(self.panels.items(), key=lambda pair: pair[0] in shown):
            panel.action.setChecked(title in shown)
            panel.setVisible(title in shown)
        if is_changed:
            self.fit()
            if self._owner.isVisible():
                self._share_room()  # or a new panel is first painted at another size

    def _fit_rail(self) -> None:
        """Its buttons lose their names before any of them is cut off."""
        count = sum(panel.action.isVisible() for panel in self.panels.values())
        has_room = count * _BUTTON_HEIGHT + 14 <= self._owner.height()
        styles = Qt.ToolButtonStyle
        style = styles.ToolButtonTextUnderIcon if has_room else styles.ToolButtonIconOnly
        self.rail.setToolButtonStyle(style)

    def _size_bottom(self) -> None:
        shown = [p for p in self.panels.values() if p.place == "bottom" and not p.isHidden()]
        if self._shares.get(Area.BottomDockWidgetArea) != shown:
            self._shares[Area.BottomDockWidgetArea] = shown
            heights = [min(self._owner.height() // 3, _BOTTOM)] * len(shown)
            self._owner.resizeDocks(shown, heights, Qt.Orientation.Vertical)

    def _share_room(self) -> None:
        """The upper panel gets what it needs, up to a little over half, and the lower the rest."""
        self._fit_rail()
        if self._sized_by_hand:
            return
        owner = self._owner
        self._size_bottom()
        for area in (Area.LeftDockWidgetArea, Area.RightDockWidgetArea):
            column = [
                panel
                for panel in self.panels.values()
                if not (panel.isHidden() or panel.isFloating())
                and owner.dockWidgetArea(panel) == area
            ]
            column.sort(key=lambda panel: "lower" in panel.place)
            is_roomy = self._is_wide and area == Area.RightDockWidgetArea
            stored = str(preferences().value(self._width_key(area)))
            width = int(stored) if stored.isdecimal() else _WIDE_COLUMN if is_roomy else _COLUMN
            width = _MIN_COLUMN if not self._is_wide and area == Area.LeftDockWidgetArea else width
            width = owner.width() // 5 if self._is_presenting else width
            widths = [min(width, owner.width() // 2)] * len(column)
            room = owner.height()
            upper = min(column[0].wanted_height(), int(0.64 * room)) if len(column) == 2 else 0
            if upper and column[1].tabs.currentIndex():  # a page that the user has turned to
                upper = min(upper, max(room - column[1].wanted_height(), room // 3))
            # Resizing repaints the whole window, even to the sizes that it has.
            if self._shares.get(area) != (share := (column, widths, upper, room)):
                self._shares[area] = share
                if column:
                    owner.resizeDocks(column, widths, Qt.Orientation.Horizontal)
                if upper:
                    owner.resizeDocks(column, [upper, room - upper], Qt.Orientation.Vertical)
