"""The start page: recent work, samples and the lessons."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QIcon, QPainter, QPainterPath, QPaintEvent, QPixmap
from PySide6.QtWidgets import (
    QAbstractButton,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

import resources
from core.samples import SAMPLES, sample_path
from gui.shell.recent import recent_paths
from gui.shell.shell import Shell
from gui.shell.workspace import Workspace
from gui.widgets import theme
from gui.widgets.controls import heading, plain_label, plain_tip, scrolling

THUMBNAILS = resources.FOLDER / "thumbnails"
THUMBNAIL = QSize(152, 96)
_GAP = 12
_ABOUT = "Outline objects in scans and micrographs, and watch solvers work, step by step."
_GENERATED = {"A generated CT scan": "scan", "A generated study": "study"}


class Card(QAbstractButton):
    def __init__(self, title: str, picture: Path, go: Callable[[], object]) -> None:
        super().__init__(text=title.replace("&", "&&"))
        self._title, self.picture, self._pixmap = title, picture, QPixmap()
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setFixedSize(THUMBNAIL + QSize(0, 2 * self.fontMetrics().height() + 8))
        self.clicked.connect(lambda: go())

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._pixmap.isNull():
            self._pixmap = QPixmap(str(self.picture))
        box, frame = QRectF(0, 0, *THUMBNAIL.toTuple()), QPainterPath()  # type: ignore[misc]
        frame.addRoundedRect(box.adjusted(1, 1, -1, -1), 7, 7)
        is_lit = self.underMouse() or self.hasFocus()
        with QPainter(self) as painter:
            painter.setRenderHints(
                QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
            )
            painter.fillPath(frame, theme.ink(20))
            painter.setClipPath(frame)
            painter.drawPixmap(box, self._pixmap, QRectF(self._pixmap.rect()))
            painter.setClipping(False)
            painter.strokePath(frame, theme.accent() if is_lit else theme.ink(45))
            painter.setPen(theme.accent() if is_lit else theme.ink())
            under = self.rect().adjusted(2, THUMBNAIL.height() + 4, 0, 0)
            painter.drawText(under, Qt.TextFlag.TextWordWrap, self._title)


class Shelf(QWidget):
    """Cards in as many columns as fit."""

    def __init__(self, cards: list[Card]) -> None:
        super().__init__()
        self.cards = cards
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 4)
        self._grid.setHorizontalSpacing(_GAP)
        self._grid.setAlignment(Qt.AlignmentFlag.AlignLeft)

    def fit(self, width: int) -> None:
        columns = max((width + _GAP) // (THUMBNAIL.width() + _GAP), 1)
        for at, card in enumerate(self.cards):
            self._grid.removeWidget(card)
            self._grid.addWidget(card, *divmod(at, columns))


class StartPage(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell = shell
        self.shelves: dict[str, Shelf] = {}
        self.recent: list[QPushButton] = []
        self._recent = QVBoxLayout()
        self._recent.setSpacing(0)
        self._area = scrolling(self._make_shelves())
        self._area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._make_side())
        layout.addWidget(self._area, 1)

    def show_recent(self) -> None:
        while self.recent:
            self.recent.pop().deleteLater()
        for path in map(Path, recent_paths()):
            name = self.fontMetrics().elidedText(path.name, Qt.TextElideMode.ElideMiddle, 225)
            button = _link(name, partial(self._shell.open_path, path))
            button.setToolTip(plain_tip(str(path)))
            self._recent.addWidget(button)
            self.recent.append(button)
        self._nothing_yet.setVisible(not self.recent)

    def resizeEvent(self, event: object) -> None:
        for shelf in self.shelves.values():
            shelf.fit(self._area.width() - 56)

    def _make_side(self) -> QWidget:
        side = QFrame()
        side.setObjectName("side")
        side.setFixedWidth(300)
        logo, name = QLabel(), heading("ContourLab")
        logo.setPixmap(QIcon(str(resources.FOLDER / "icon.svg")).pixmap(56))
        name.setObjectName("name")
        about = plain_label(_ABOUT, wrap=True)
        self._nothing_yet = plain_label("What you open is listed here.")
        drop = plain_label(
            "Images, DICOM, folders of cases, tables and projects all open here. Or drop one.",
            wrap=True,
        )
        for label in (about, self._nothing_yet, drop):
            label.setProperty("role", "faint")
        column = QVBoxLayout(side)
        column.setContentsMargins(26, 26, 26, 16)
        for widget in (logo, name, about):
            column.addWidget(widget)
        column.addSpacing(14)
        self.open_button = QPushButton("Open a file or a folder…")
        self.open_button.setProperty("role", "primary")
        self.open_button.clicked.connect(lambda: self._shell.ask_to_open())
        column.addWidget(self.open_button)
        column.addWidget(drop)
        column.addSpacing(14)
        column.addWidget(heading("Recent"))
        column.addWidget(self._nothing_yet)
        column.addLayout(self._recent)
        column.addStretch()
        return side

    def _make_shelves(self) -> QWidget:
        shell, lessons = self._shell, self._shell.features["gui.lessons.menu"]
        samples = [
            Card(title, thumbnail_of(path := sample_path(name)), partial(shell.open_path, path))
            for title, name in SAMPLES.items()
        ]
        samples += [
            Card(title, THUMBNAILS / f"{kind}.webp", partial(self._open_generated, kind))
            for title, kind in _GENERATED.items()
        ]
        to_learn = partial(shell.show_workspace, "learn")
        samples.append(Card("Train on a table", THUMBNAILS / "learn.webp", to_learn))
        self.shelves["Try a sample"] = Shelf(samples)
        shelves = {"Lessons on contours": ["segment"], "Lessons on learning": ["learn", "train"]}
        for title, keys in shelves.items():
            self.shelves[title] = Shelf(
                [
                    Card(lesson.title, thumbnail_of(path), partial(lessons.take, lesson))
                    for path, lesson in lessons.shipped.items()
                    if lesson.workspace in keys
                ]
            )
        body = QWidget()
        column = QVBoxLayout(body)
        column.setContentsMargins(24, 22, 16, 16)
        for title, shelf in self.shelves.items():
            column.addWidget(label := heading(title))
            label.setObjectName("shelf")
            column.addWidget(shelf)
        column.addStretch()
        return body

    def _open_generated(self, kind: str) -> None:
        def work(_: object) -> Path:
            return resolve_name(f"core.sessions.practice:practice_{kind}")()

        self._shell.jobs.latest(self, f"Making the {kind}", work, self._shell.open_path)


class Home:
    """The page is built when it is first shown."""

    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self.page: StartPage | None = None
        look = {
            "icon": "home-outline",
            "shortcut": "Ctrl+0",
            "tip": "Recent work, samples, lessons",
        }
        self._action = shell.add_action("View", "Start page", self.show, section=0, **look)
        self._action.setIconText("Start")
        shell.add_action("Lessons", "All lessons", self.show, section=0)
        shell.add_switch(self._action, first=True)
        shell.workspace_started.connect(self._follow)
        self._follow(shell.segment)

    def show(self) -> None:
        shell = self._shell
        if self.page is None:
            self.page = StartPage(shell)
            shell.pages.addWidget(self.page)
        self.page.show_recent()
        shell.banner.hide()
        self._action.setChecked(True)
        shell.show_page(self.page)

    def _follow(self, workspace: Workspace) -> None:
        def leave() -> None:
            if self.page is not None and self._shell.pages.currentWidget() is self.page:
                self._shell.show_workspace(workspace.key)

        workspace.replaced.connect(leave)


def thumbnail_of(path: Path) -> Path:
    """docs/scripts/screenshots.py makes them."""
    return THUMBNAILS / f"{path.parent.name}-{path.stem}.webp"


def _link(text: str, go: Callable[[], object]) -> QPushButton:
    button = QPushButton(text.replace("&", "&&"))
    button.setProperty("role", "link")
    button.setCursor(Qt.CursorShape.PointingHandCursor)
    button.clicked.connect(lambda: go())
    return button


def install(shell: Shell) -> Home:
    return Home(shell)
