"""An edit that takes long to work out, and is then made in one undoable step."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from core.document.regions import Patch
from core.errors import InputError, Progress

if TYPE_CHECKING:
    from gui.segment.workspace import SegmentWorkspace


def edit_in_background(
    workspace: "SegmentWorkspace",
    title: str,
    busy: str,
    work: Callable[[Progress], tuple[Patch, str]],
    then: Callable[[], None] = lambda: None,
) -> None:
    """`work` gives the new labels and a line for the status bar."""
    document = workspace.session.document
    revision = document.revision

    def is_current() -> bool:
        if workspace.session.document is document and document.revision != revision:
            workspace.shell.report(InputError(f"The objects changed meanwhile. {title} again."))
        return workspace.session.document is document and document.revision == revision

    def finish(result: tuple[Patch, str]) -> None:
        if is_current():
            workspace.shell.banner.hide()
            document.edit(title, result[0])
            then()
            workspace.set_hint(result[1])

    def fail(error: Exception) -> None:
        # Work that read the objects while they changed can fail in any way.
        if is_current():
            workspace.shell.report(error)

    workspace.jobs.start(busy, work, finish, fail)
