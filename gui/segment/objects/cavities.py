"""An object inside another may be its cavity. One click says so, and they share out the pixels."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton

from core.document.combining import cut_out, host_of
from gui.segment.workbench import Workbench

_TIP = "Take this object out of the one around it, as for a cavity or a leak"
_MAX_NAME = 20


class CavityButton:
    def __init__(self, workspace: Workbench) -> None:
        self._workspace, self._session = workspace, workspace.session
        self.button = QPushButton()
        self.button.setToolTip(_TIP)
        self.button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.button.clicked.connect(lambda: self._cut())
        self._shown = workspace.add_options(self.button)
        session = self._session
        for signal in (session.selection_changed, session.edited, session.document_changed):
            signal.connect(lambda: self._show())
        self._show()

    def _pair(self) -> tuple[int, int] | None:
        document, selected = self._session.document, self._session.selected
        inner = document.editable(selected) if len(selected) == 1 else []
        host = host_of(document, inner[0]) if inner else 0
        return (inner[0], host) if host else None

    def _show(self) -> None:
        self._shown.setVisible((pair := self._pair()) is not None)
        if pair is not None:
            name = self._session.document.objects[pair[1]].name[:_MAX_NAME]
            self.button.setText(f"Cut out of {name.replace('&', '&&')}")

    def _cut(self) -> None:
        self._session.finish()
        if pair := self._pair():
            self._workspace.jobs.on_document(
                "Cutting out",
                self._session,
                lambda document, _: cut_out(document, *pair),
                self._workspace.commit,
            )
