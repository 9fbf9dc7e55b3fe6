"""Help with outlining: find the rest, teach a classifier, and compare with a reference."""

from PySide6.QtWidgets import QTabWidget, QWidget

from gui.segment.assist.find import FindPanel
from gui.segment.assist.reference import ReferencePanel
from gui.segment.assist.teach import TeachPanel
from gui.segment.workbench import Workbench
from gui.widgets.controls import scrolling


class Assist(QTabWidget):
    def __init__(self, workspace: Workbench) -> None:
        super().__init__(documentMode=True)
        self._workspace = workspace
        self.finding = FindPanel(workspace)
        self.teaching = TeachPanel(workspace)
        self.reference = ReferencePanel(workspace)
        pages = {"Find": self.finding, "Teach": self.teaching, "Reference": self.reference}
        for title, page in pages.items():
            area = scrolling(page)
            self.addTab(area, title)
            page.wanted.connect(lambda area=area: self._reveal(area))
        workspace.add_panel("Assist", self, "right", visible=False, behind="Method")

    def _reveal(self, page: QWidget) -> None:
        self.setCurrentWidget(page)
        self._workspace.show_panel("Assist")


def install(workspace: Workbench) -> Assist:
    return Assist(workspace)
