"""Drafting from a few outlined objects: the finder proposes all that are like them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QCheckBox

import core
from core.document.display import LabelColours
from core.document.document import Change, Document
from core.document.objects import ObjectInfo
from core.document.placing import with_addition
from core.errors import InputError, Progress, counted
from core.imaging.boxes import Patch, Region
from core.segmentation.finder import Finder
from core.segmentation.finder.proposals import FoundObjects
from gui.segment.assist.draft import Claim, Learner
from gui.segment.assist.page import Overlay, enlargement
from gui.segment.host import ToolHost, study_path
from gui.segment.tool import Tool
from gui.segment.view import Pointer, SliceView
from gui.shell import dialogs
from gui.widgets.colours import QUANTITIES
from gui.widgets.controls import plain_label

_PROPOSED, _REJECTED = ObjectInfo("", QUANTITIES["contour"], ()), ObjectInfo("", "#4a4a4a", ())
_START = "Outline about three typical objects, such as cells. Then draft the rest."
_AGAIN = "It will use your examples from an earlier image, unless you outline some here."
_REVIEW = "Click a drafted object to reject it, and again to restore it. Then accept the rest."


class FromObjects(Learner):
    examples = "the objects in this image"
    accept_tip = "Add the drafted objects that you have not rejected"
    method = "It finds objects like yours in seconds, with no training."

    def __init__(self, workspace: ToolHost) -> None:
        super().__init__(workspace)
        self._colours = LabelColours()
        self._served_in: Path | None = None
        self.overlay = Overlay(workspace.canvas, 9, self._paint)
        self._add_controls()
        workspace.mouse.grabbers.append(_RejectTool(self))
        workspace.finish_checks.append(self._ask_about_draft)
        self.session.document_changed.connect(lambda: self._propose(self.session.proposals))
        self.session.edited.connect(lambda: self._show_state())
        self._show_state()

    @property
    def claim(self) -> Claim:
        if self.session.proposals is not None:
            return Claim.AT_WORK
        has_finder = self.session.finder is not None
        if has_finder and self._served_in == study_path(self.workspace):
            return Claim.HAS_SERVED
        if self.session.document.objects:
            return Claim.OBJECTS
        return Claim.SERVED_ELSEWHERE if has_finder else Claim.NONE

    @property
    def can_accept(self) -> bool:
        proposals = self.session.proposals
        return proposals is not None and proposals.count > len(proposals.rejected)

    @property
    def can_discard(self) -> bool:
        return self.session.proposals is not None

    def draft(self) -> None:
        self.session.finish()
        document, earlier = self.session.document.snapshot(), self.session.finder
        chosen = list(self.session.selected) if self.only_selected.isChecked() else None
        layer, channels = self._layer(), self.session.channels
        has_examples = layer in document.by_layer(document.objects)
        if has_examples and chosen == []:
            self.workspace.shell.report(InputError("Select the objects that are the examples."))
            return
        if not has_examples and earlier is None:
            self.workspace.shell.report(InputError(f"There is no example yet. {_START}"))
            return

        def work(progress: Progress) -> tuple[Finder, FoundObjects]:
            accepted, finder = document.layer(layer), earlier
            if has_examples:
                examples = accepted if chosen is None else accepted * np.isin(accepted, chosen)
                if document.table.labels.keys() & document.objects.keys():
                    examples = core.split_pieces(examples)  # one label holds many examples
                finder = Finder.train(document.image, examples, channels)
            assert finder is not None
            labels = finder.find(document.image, accepted, progress)
            return finder, FoundObjects(labels, int(labels.max()))

        self.workspace.shell.banner.hide()
        self.start_job("Drafting the rest", work, self._show_found)

    def toggle(self, label: int) -> None:
        if (proposals := self.session.proposals) is not None:
            self.session.change(proposals=replace(proposals, rejected=proposals.rejected ^ {label}))
            is_rejected = label not in proposals.rejected
            self._colours.update({label: _REJECTED if is_rejected else _PROPOSED}, ())
            self.overlay.draw()
            self._show_state()
            self.workspace.touch()

    def accept(self) -> None:
        if (proposals := self.session.proposals) is None:
            return

        active, layer = self.session.active_label, self._layer()

        def describe(document: Document, progress: Progress) -> tuple[Change, list[int]]:
            kept = proposals.kept(document.layer(layer))
            if active:
                mask, own = Patch(kept.origin, kept.values != 0), document.layer_for(active, layer)
                return with_addition(document, "Accept the draft", mask, active, own), [active]
            if not document.image.frames:
                return document.describe_new("Accept the draft", kept, layer)
            from core.segmentation.track_edits import add_tracks

            return add_tracks(document, "Accept the draft", kept, progress, layer)

        def add(result: tuple[Change, list[int]]) -> None:
            self.session.document.commit(result[0])
            self._propose(None)
            count = proposals.count - len(proposals.rejected) if active else len(result[1])
            self.workspace.set_hint(f"Accepted {count:,}. Ctrl+Z takes them all back.")

        self.workspace.jobs.on_document("Accepting", self.session, describe, add, key=self)

    def discard(self) -> None:
        self._propose(None)
        self.workspace.set_hint(self.workspace.mouse.tool.hint)

    def _ask_about_draft(self) -> bool:
        """False if the user would rather go on reviewing it."""
        if not ((waiting := self.session.proposals) and self.can_accept):
            return True
        count = counted(waiting.count - len(waiting.rejected), "drafted object")
        answers = {"Accept them": self.accept, "Leave them out": self.discard}
        answer = dialogs.ask(self, f"You have not yet accepted {count}.", [*answers, "Cancel"])
        if answer in answers:
            answers[answer]()
            self.workspace.jobs.wait_for_edits(self.session.document)
        return answer in answers

    def _layer(self) -> int:
        """That of the examples: the active label's, or the selected objects', or the active one."""
        session = self.session
        examples = session.selected if self.only_selected.isChecked() else ()
        return session.document.layer_for(
            min(examples, default=session.active_label), session.active_layer
        )

    def _add_controls(self) -> None:
        self.only_selected = QCheckBox("Only selected objects are examples")
        self.advice, self.tally = plain_label(wrap=True), plain_label()
        for widget in (self.advice, self.only_selected, self.tally):
            self.column.addWidget(widget)

    def _show_found(self, result: tuple[Finder, FoundObjects]) -> None:
        finder, proposals = result
        self._served_in = study_path(self.workspace)
        self.session.change(finder=finder)
        self._propose(proposals if proposals.count else None)
        if not proposals.count:
            self.tally.setText("No other object like these was found.")
        self.workspace.set_hint(_REVIEW if proposals.count else self.tally.text())

    def _propose(self, proposals: FoundObjects | None) -> None:
        self.cancel_job()
        self.session.change(proposals=proposals)
        if proposals is not None:
            looks = dict.fromkeys(range(1, proposals.count + 1), _PROPOSED)
            self._colours.update(looks | dict.fromkeys(proposals.rejected, _REJECTED), ())
        self.overlay.draw()
        self._show_state()

    def _show_state(self) -> None:
        proposals = self.session.proposals
        can_repeat = self.session.finder is not None and not self.session.document.objects
        self.advice.setText(_REVIEW if proposals else _AGAIN if can_repeat else _START)
        finder, names = self.session.finder, dict(enumerate(self.session.image.channel_names))
        read = ", ".join(names.get(n, "?") for n in (finder and finder.channels) or ())
        self.tally.setText(
            f"{proposals.count:,} drafted, {len(proposals.rejected):,} rejected"
            + f"\nFound in {read[:30]}" * bool(read)
            if proposals
            else ""
        )
        self.changed.emit()

    def _paint(self, view: SliceView, region: Region) -> np.ndarray | None:
        if self.session.proposals is None:
            return None
        labels = view.plane.cut(self.session.proposals.labels)[region]
        return self._colours.paint(labels, True, enlargement(view))


class _RejectTool(Tool):
    """Takes a click on a proposal, unless an object is being outlined by other means."""

    takes_drags = False

    def __init__(self, panel: FromObjects) -> None:
        self._panel = panel
        self._pressed = 0

    def press(self, pointer: Pointer) -> bool:
        proposals, session = self._panel.session.proposals, self._panel.session
        self._pressed = 0 if proposals is None or session.seeds else proposals.at(pointer.point)
        return bool(self._pressed)

    def release(self, pointer: Pointer) -> None:
        self._panel.toggle(self._pressed)
