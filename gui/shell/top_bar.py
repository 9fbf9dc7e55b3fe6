"""The row under the menus: the workspaces, the front one's toolbar, and the window's commands."""

from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QFrame, QGridLayout, QLayout, QSizePolicy, QToolBar

_ROW_HEIGHT = 34
Style = Qt.ToolButtonStyle


class TopBar(QFrame):
    """Short of room, the workspaces lose their names, and then the toolbar gets its own row."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("top")
        self.switcher = QToolBar("Workspaces", toolButtonStyle=Style.ToolButtonTextBesideIcon)
        self.corner = QToolBar("Window")
        self._toolbar: QToolBar | None = None
        self._named_width = 0
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 1)
        self._grid.setSpacing(0)
        self._grid.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
        self._grid.setColumnStretch(1, 1)
        for column, bar in ((0, self.switcher), (2, self.corner)):
            bar.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Preferred)
            self._grid.addWidget(bar, 0, column)
        self._rows = 0

    def show_toolbar(self, toolbar: QToolBar | None) -> None:
        if self._toolbar is not None:
            self._toolbar.hide()
        self._toolbar, self._rows = toolbar, 0
        self._fit()
        if toolbar is not None:
            toolbar.show()

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.LayoutRequest, QEvent.Type.Resize):
            self._fit()
        return super().event(event)

    def _fit(self) -> None:
        if self.switcher.toolButtonStyle() == Style.ToolButtonTextBesideIcon:
            self._named_width = self.switcher.sizeHint().width()
        needed = 0 if self._toolbar is None else self._toolbar.sizeHint().width()
        spare = self.width() - self.corner.sizeHint().width() - needed
        rows = 1 if spare >= _ROW_HEIGHT * len(self.switcher.actions()) else 2
        has_names = rows == 2 or spare >= self._named_width
        style = Style.ToolButtonTextBesideIcon if has_names else Style.ToolButtonIconOnly
        self.switcher.setToolButtonStyle(style)
        if rows != self._rows:
            self._rows = rows
            self.setFixedHeight(rows * _ROW_HEIGHT + 1)
            if self._toolbar is not None:
                self._grid.addWidget(self._toolbar, *((0, 1, 1, 1) if rows == 1 else (1, 0, 1, 3)))
