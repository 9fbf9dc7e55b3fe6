"""A label file becomes objects, matched to the label table."""

from pathlib import Path

from core.document.document import Change, Document
from core.document.relabelling import TABLE_EDIT, extended_table, imported, with_table
from core.errors import Progress
from core.formats.images.masks import Mask
from core.formats.inputs import files_of, fingerprints
from gui.segment.host import ObjectHost
from gui.segment.labels.mask_questions import read_mask_asking
from gui.shell import dialogs

# These name each of many objects. In the other formats a name is that of a kind of thing.
_OUTLINE_SUFFIXES = (".zip", ".roi", ".geojson", ".json")


def open_as_objects(workspace: ObjectHost, path: Path) -> None:
    session, answer = workspace.session, "Add"
    session.finish()
    document, case = session.document, workspace.case
    in_masks = case.study.labels_in(path) if case else None
    if document.objects:
        question = f"Add the objects in {path.name} to those that are open, or replace them?"
        answer = dialogs.ask(workspace.window(), question, ["Add", "Replace", "Cancel"])

    def add(mask: Mask) -> None:
        def work(snapshot: Document, progress: Progress) -> Change:
            document.inputs = document.inputs | fingerprints(files_of(path))
            if case and in_masks is not None:
                return case.study.imported(mask, snapshot, in_masks, answer == "Replace")
            facts = (mask.layers, mask.names, mask.colours)
            return imported(snapshot, *facts, answer == "Replace", mask.categories)

        def done(change: Change) -> None:
            document.commit(change)
            workspace.set_hint(f"Opened {path.name} as objects.")

        workspace.jobs.on_document(f"Opening {path.name}", session, work, done)

    def list_names(mask: Mask) -> None:
        session.finish()  # one may have been begun while the file was read

        def work(snapshot: Document, progress: Progress) -> Change:
            table = extended_table(snapshot.table, mask.names, mask.colours)
            return with_table(snapshot, table, TABLE_EDIT)

        def done(change: Change) -> None:
            document.commit(change)
            add(mask)

        if mask.names and path.suffix.lower() not in _OUTLINE_SUFFIXES:
            workspace.jobs.on_document(f"Opening {path.name}", session, work, done)
        else:
            add(mask)

    if answer != "Cancel":
        workspace.shell.banner.hide()
        read_mask_asking(workspace, path, list_names)
