"""An edit that takes long to work out, and is then made in one undoable step."""

from collections.abc import Callable

from core.document.document import Change, Document
from core.errors import Progress
from core.imaging.boxes import Patch
from gui.segment.workbench import Workbench


def edit_in_background(
    workspace: Workbench,
    title: str,
    busy: str,
    work: Callable[[Document, Progress], tuple[Patch, str]],
    then: Callable[[], None] = lambda: None,
) -> None:
    """From a snapshot, `work` gives the new labels and a line for the status bar."""

    def describe(document: Document, progress: Progress) -> tuple[Change, str]:
        labels, hint = work(document, progress)
        return document.describe(title, labels), hint

    def finish(result: tuple[Change, str]) -> None:
        workspace.shell.banner.hide()
        workspace.session.document.commit(result[0])
        then()
        workspace.set_hint(result[1])

    workspace.jobs.on_document(busy, workspace.session, describe, finish)
