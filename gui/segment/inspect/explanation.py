"""What the views of the arithmetic share: pictures, equations under them, and a caption."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QSizePolicy, QVBoxLayout, QWidget

from core.solving.equation import Equation
from gui.widgets import theme
from gui.widgets.controls import faint_label
from gui.widgets.equation import EquationView


class Explanation(QWidget):
    def __init__(self, *pictures: QWidget) -> None:
        super().__init__()
        self.equations, self.caption = EquationView(flow=True), faint_label()
        self.caption.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.caption.setContentsMargins(8, 0, 8, 4)
        self.pictures = pictures
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        for picture in pictures:
            layout.addWidget(picture, 1)
        layout.addWidget(self.equations)
        layout.addWidget(self.caption)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setMinimumWidth(280)
        self.hide()
        theme.follow(self, self.refresh)

    def refresh(self) -> None:
        """Show the newest answer, unless hidden."""
        raise NotImplementedError

    def explain(self, equations: Sequence[Equation], caption: str) -> None:
        for part in (*self.pictures, self.equations):
            part.setVisible(bool(equations))
        self.equations.show_equations(equations)
        self.caption.setText(caption)

    def show_nothing(self, reason: str) -> None:
        self.explain((), reason)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()
