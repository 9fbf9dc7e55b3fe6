"""Taking up a case of a study: from its files, or from the work that was saved on it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from core.document.document import Document
from core.errors import InputError, Progress
from core.sessions.project import Project
from core.sessions.segment import SegmentState
from core.sessions.study import Study


@dataclass(frozen=True)
class NewCase:
    document: Document
    note: str = ""  # on what its mask holds and the objects do not
    unread_mask: Path | None = None  # it needs an answer from the user, or is damaged


@dataclass(frozen=True)
class SavedCase:
    state: SegmentState
    is_renumbered: bool  # its objects have followed the study's table to other numbers
    changed: Document | None  # its image as it is now, if that is not the one that was outlined

    @property
    def fits_changed_image(self) -> bool:
        return self.changed is not None and self.changed.image.shape == self.state.image.shape


def new_case(study: Study, name: str, progress: Progress, **choices: Any) -> NewCase:
    document = study.begin(name, progress, **choices)
    try:
        return NewCase(document, study.add_mask(name, document))
    except InputError:
        return NewCase(document, unread_mask=study.mask_path(name))


def saved_case(study: Study, name: str, project: Project) -> SavedCase:
    document, state = project.document, project.segment
    assert state is not None
    is_renumbered, count = study.adopt(name, document), document.image.channel_count
    changed = study.changed_image(name, document)
    if document.image.channel_count != count:
        state.fit_to_image()
    return SavedCase(state, is_renumbered, changed)


def restarted(
    study: Study, name: str, saved: SavedCase, with_objects: bool
) -> tuple[Document, Path]:
    """The case on its changed image, and the place that its earlier work has moved to."""
    assert saved.changed is not None
    kept, document = study.set_aside(name), saved.changed
    document.image = study.settings.sized(document.image)
    if with_objects:
        document.take_objects(saved.state.document)
    return document, kept
