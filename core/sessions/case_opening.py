"""Taking up a case of a study: from its files, or from the work that was saved on it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from core.document.classes import set_classes
from core.document.document import Document
from core.errors import InputError, Progress, listed, no_progress, share_of
from core.formats.images.reading import ChoiceNeeded
from core.sessions.project import Project, open_project
from core.sessions.segment import SegmentState
from core.sessions.study import Study
from core.sessions.study_changes import changed_image, has_changed_mask
from core.sessions.study_store import SKIPPED

_MAX_NOTES = 5
_OPEN_IT = "Open the case in the window, to choose what happens."
_WAITING = f"Opening needs an answer, as when a mask lies on another grid. {_OPEN_IT}"


class Outdated(InputError):
    """Saved work is not about the files as they are now."""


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
    has_changed_mask: bool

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
    changed = changed_image(study, name, document)
    if document.image.channel_count != count:
        state.fit_to_image()
    for correction in study.settings.corrections:
        state.resize_finder(*correction)
    if (analysis := study.settings.analysis) not in (None, state.analysis):
        infos, names = document.objects.items(), state.analysis.class_names
        withdrawn = {n: "" for n, info in infos if info.predicted and info.category in names}
        document.derive(replace(set_classes(document, withdrawn), attributes={}))
        state.analysis = analysis
    return SavedCase(state, is_renumbered, changed, has_changed_mask(study, name, document))


def restarted(
    study: Study, name: str, saved: SavedCase, with_objects: bool
) -> tuple[Document, Path]:
    """The case on its changed image, and the place that its earlier work has moved to."""
    assert saved.changed is not None
    kept, document = study.set_aside(name), saved.changed
    document.image = study.settings.sized(document.image)
    if with_objects:
        document.take_objects(saved.state.document)
        document.mask_stamp = saved.state.document.mask_stamp
    return document, kept


def work_on(study: Study, name: str, progress: Progress = no_progress) -> tuple[Document, str]:
    """The case as the window would open it, and what to say about its mask.

    Exports, tables, comparisons, batches and training all get their cases here.
    """
    if not study.is_saved(name):
        document = study.begin(name, progress)
        return document, study.add_mask(name, document)
    project = open_project(study.project_path(name), progress=progress)
    saved = saved_case(study, name, project)
    if saved.changed or not study.image_path(name).exists():
        raise Outdated(f"The image has changed or gone since it was outlined. {_OPEN_IT}")
    if saved.has_changed_mask:
        raise Outdated(f"The mask has changed since work was saved on it. {_OPEN_IT}")
    return project.document, ""


def each_case(
    study: Study, names: Sequence[str], notes: list[str], progress: Progress = no_progress
) -> Iterator[tuple[str, Document]]:
    """One at a time. `notes` gains the cases that wait for a person's answer, and are left out."""
    left_out, said = defaultdict[str, list[str]](list), []
    for name in study.orphans():
        if study.mark(name) != SKIPPED:
            left_out["The image has gone since it was outlined."].append(name)
    for done, name in enumerate(names):
        try:
            document, note = work_on(study, name, share_of(progress, done, len(names)))
        except Outdated as cause:
            left_out[str(cause)].append(name)
        except ChoiceNeeded:
            left_out[_WAITING].append(name)
        else:
            said += [f"{study.titles[name]}, {note}"] * bool(note)
            yield name, document
    notes += [f"Left out: {listed(some)}. {cause}" for cause, some in left_out.items()]
    notes += [*study.notes, *said[:_MAX_NOTES]]
    if more := said[_MAX_NOTES:]:
        notes.append(f"The masks of {len(more):,} more cases have such notes.")
