"""An object inside another is its cavity, or lies over it. One click changes which."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton

from core.document.change import Change
from core.document.combining import cut_out, host_of, laid_over
from core.document.document import Document
from gui.segment.workbench import Workbench

_CUT = "Take this object out of the one around it, as for a cavity or a leak"
_KEEP = "Give back the pixels that this object took, and put it on the next layer, as for a lesion"
_MAX_NAME = 20


class CavityButton:
    def __init__(self, workspace: Workbench) -> None:
        self._workspace, self._session = workspace, workspace.session
        self.button = QPushButton()
        self.button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.button.clicked.connect(lambda: self._change())
        self._shown = workspace.add_options(self.button)
        session = self._session
        for signal in (session.selection_changed, session.edited, session.seeds_changed):
            signal.connect(lambda: self._show())
        self._show()

    def _offer(self) -> tuple[str, str, Callable[[Document], Change]] | None:
        """The button's text, its tip and its edit."""
        document, selected = self._session.document, self._session.selected
        if names := [was.info.name for was in document.outlining.rivals.values() if was.info]:
            name = names[0][:_MAX_NAME] if len(names) == 1 else "its neighbours"
            return f"Keep {name} whole", _KEEP, laid_over
        inner = document.editable(selected) if len(selected) == 1 else []
        if not (host := host_of(document, inner[0]) if inner else 0):
            return None
        name = document.objects[host].name[:_MAX_NAME]
        return f"Cut out of {name}", _CUT, lambda document: cut_out(document, inner[0], host)

    def _show(self) -> None:
        self._shown.setVisible((offer := self._offer()) is not None)
        if offer is not None:
            self.button.setText(offer[0].replace("&", "&&"))
            self.button.setToolTip(offer[1])

    def _change(self) -> None:
        self._session.settle()
        if offer := self._offer():
            self._workspace.jobs.on_document(
                "Sharing out the pixels",
                self._session,
                lambda document, _: offer[2](document),
                self._workspace.commit,
            )
