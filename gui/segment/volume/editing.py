"""An edit that takes long to work out, and is then made in one undoable step."""

from collections.abc import Callable

from core.document.document import Change, Document
from core.document.objects import ObjectInfo
from core.document.placing import with_masks
from core.errors import Progress
from core.imaging.boxes import Patch
from gui.segment.host import ObjectHost


def edit_in_background(
    workspace: ObjectHost,
    title: str,
    busy: str,
    work: Callable[[Document, Progress], tuple[dict[int, Patch], str]],
    then: Callable[[], None] = lambda: None,
    infos: Callable[[Document], dict[int, ObjectInfo]] = lambda document: {},
) -> None:
    """From a snapshot, `work` gives objects' new masks and a line for the status bar."""

    def describe(document: Document, progress: Progress) -> tuple[Change, str]:
        masks, hint = work(document, progress)
        return with_masks(document, title, masks, infos(document)), hint

    def finish(result: tuple[Change, str]) -> None:
        workspace.shell.banner.hide()
        workspace.session.document.commit(result[0])
        then()
        workspace.set_hint(result[1])

    workspace.jobs.on_document(busy, workspace.session, describe, finish)
