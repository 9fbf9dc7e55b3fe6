"""The Draft panel: one set of controls for every way of learning from the user's outlines."""

from enum import IntEnum, auto
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QVBoxLayout, QWidget

from gui.segment.assist.page import AssistPanel
from gui.segment.host import ToolHost, study_path
from gui.widgets.controls import action_button, narrow_combo, plain_label, primary_button, row_of

TITLE = "Draft"


class Claim(IntEnum):
    """How well a learner serves now. The highest is chosen, and among equals the quickest."""

    NONE = auto()
    SERVED_ELSEWHERE = auto()
    FEW_CASES = auto()
    OBJECTS = auto()
    SUITS_THE_STUDY = auto()
    HAS_SERVED = auto()  # in this study
    HAS_TRAINED = auto()
    AT_WORK = auto()


class Learner(AssistPanel):
    """Drafts from one kind of example. The widget holds what is particular to that kind."""

    changed = Signal()  # any of its properties may have
    examples: ClassVar[str]
    accept_tip: ClassVar[str]

    def __init__(self, workspace: ToolHost) -> None:
        super().__init__(workspace)
        self.column.setContentsMargins(0, 0, 0, 0)

    @property
    def claim(self) -> Claim:
        raise NotImplementedError

    @property
    def method(self) -> str:
        """Which learner it is, and how long it takes."""
        raise NotImplementedError

    @property
    def can_accept(self) -> bool:
        raise NotImplementedError

    @property
    def can_discard(self) -> bool:
        return self.can_accept

    def draft(self) -> None:
        raise NotImplementedError

    def accept(self) -> None:
        raise NotImplementedError

    def discard(self) -> None:
        raise NotImplementedError


class DraftPanel(QWidget):
    def __init__(self, workspace: ToolHost) -> None:
        super().__init__()
        self._workspace = workspace
        self.learners: list[Learner] = []
        self._picked: Learner | None = None
        self._picked_in: Path | None = None
        self._add_controls()
        # Later, because a case is known to be one only once its document is in place.
        workspace.session.document_changed.connect(
            lambda: QTimer.singleShot(0, self, self._recheck)
        )

    @property
    def learner(self) -> Learner:
        return self._picked or max(self.learners, key=lambda learner: learner.claim)

    def add(self, learner: Learner) -> None:
        """The quickest comes first."""
        self.learners.append(learner)
        self.examples.addItem(learner.examples)
        self._column.insertWidget(self._column.count() - 1, learner)
        learner.changed.connect(self._show)
        learner.wanted.connect(partial(self._bring_forward, learner))
        self._show()

    def _add_controls(self) -> None:
        def add(text: str, slot: Any, **look: Any) -> Any:
            return self._workspace.add_action("Objects", text, slot, section=70, **look)

        tip = "Draft the rest: it learns from what you have outlined, and outlines more like it"
        look = {"icon": "auto-fix", "shortcut": "Ctrl+F", "tip": tip, "toolbar": True}
        draft = add("Draft the rest", self._draft, **look)
        keys = "Ctrl+Return; Ctrl+Enter"
        self._accept = add("Accept the draft", lambda: self.learner.accept(), shortcut=keys)
        self._accept.setIconText("Accept")
        self._discard = add("Discard the draft", lambda: self.learner.discard(), icon="close")
        self.draft_button = primary_button(draft)
        self.accept_button = action_button(self._accept, with_text=True)
        self.discard_button = action_button(self._discard)
        self.examples = narrow_combo("Which of your outlines are the examples")
        self.examples.activated.connect(lambda index: self._pick(self.learners[index]))
        self.method = plain_label(wrap=True)
        self.method.setProperty("role", "faint")
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(7, 4, 7, 6)
        for widget in (
            row_of(plain_label("Learn from"), self.examples),
            self.method,
            row_of(self.draft_button, None, self.accept_button, self.discard_button),
        ):
            self._column.addWidget(widget)
        self._column.addStretch()

    def _draft(self) -> None:
        self._workspace.show_panel(TITLE)
        self.learner.draft()

    def _bring_forward(self, learner: Learner) -> None:
        self._workspace.show_panel(TITLE)
        self._pick(learner)

    def _pick(self, learner: Learner | None) -> None:
        self._picked, self._picked_in = learner, study_path(self._workspace)
        self._show()

    def _recheck(self) -> None:
        """The user's choice holds in the study's next image, if it has anything to go on there."""
        is_idle = self._picked is not None and self._picked.claim == Claim.NONE
        is_elsewhere = self._picked_in != study_path(self._workspace)
        self._pick(None if is_idle or is_elsewhere else self._picked)

    def _show(self) -> None:
        chosen = self.learner
        for learner in self.learners:
            learner.setVisible(learner is chosen)
        self.examples.setCurrentIndex(self.learners.index(chosen))
        self.method.setText(chosen.method)
        self._accept.setEnabled(chosen.can_accept)
        self._accept.setToolTip(f"{chosen.accept_tip} (Ctrl+Enter)")
        self._discard.setEnabled(chosen.can_discard)
        self._workspace.docks.fit()
