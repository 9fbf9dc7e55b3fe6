"""Exporting the objects as a DICOM SEG or RTSTRUCT, the only exports that name the patient."""

from pathlib import Path

from core.document.document import Document
from core.errors import InputError, Progress
from core.formats.images.reading import ChoiceNeeded
from core.formats.labels import is_of_other_format
from core.imaging.image import Image
from core.sessions.label_files import save_document
from core.sessions.study import Study
from core.sessions.study_export import Export, export_study
from gui.segment.files import NO_OBJECT
from gui.segment.host import ObjectHost
from gui.shell import dialogs, exports

_IDENTITY = (
    "This export carries the patient's name, ID and birth date and the study's identity, so that a "
    "PACS files it with the scan. They are read from the source series now. No other export or "
    "project holds them."
)
_KINDS = (
    "SEG holds voxels, for PACS and research viewers. RTSTRUCT holds contours, for radiotherapy."
)
_ONE, _ALL = "This case", "All cases"
_RESAMPLED = "This series was resampled, and the export holds the objects on its scanned slices."


def _may_be_dicom(image: Image) -> bool:
    is_generated = image.source.path is None and not image.source.slices
    return not (is_generated or is_of_other_format(image))


class DicomExport:
    def __init__(self, workspace: ObjectHost) -> None:
        self._workspace = workspace
        tip = "As SEG or RTSTRUCT, filed under the patient and study of the source series"
        workspace.add_export("DICOM…", self._ask, _may_be_dicom, of_whole_study=True, tip=tip)

    def _ask(self) -> None:
        self._workspace.session.settle()
        workspace, document = self._workspace, self._workspace.session.document
        if not (document.objects or workspace.case):
            workspace.report(InputError(NO_OBJECT))
            return
        text = "\n\n".join(
            [_IDENTITY, _KINDS, *([_RESAMPLED] if document.image.source.resampled else ())]
        )
        kind = dialogs.ask(workspace.window(), text, ["SEG", "RTSTRUCT", "Cancel"])
        case, scope = workspace.case, _ONE
        if kind != "Cancel" and case is not None:
            scope = dialogs.ask(
                workspace.window(),
                f"Export a {kind} for this case, or for all?",
                [_ONE, _ALL, "Cancel"],
            )
        if "Cancel" in (kind, scope):
            return
        kinds = {f"DICOM {kind}": [".dcm"]}
        if scope == _ALL and case is not None:
            self._write_all(case.study, kind)
        elif path := exports.ask_path(workspace, f"Export as {kind}", kinds, kind.lower()):
            self._write(path, kind, document.snapshot(), document.image.source.path)

    def _write_all(self, study: Study, kind: str) -> None:
        workspace = self._workspace

        def done(result: Export) -> None:
            workspace.set_hint(f"{result} The files name the patients.")
            if result.notes:
                workspace.shell.banner.say(" ".join(result.notes))

        if workspace.shell.may_discard(workspace) and (
            out := dialogs.ask_folder(workspace.window(), f"Export {kind} of all cases to")
        ):
            workspace.jobs.start(
                "Exporting the cases",
                lambda progress: export_study(study, out, dicom=kind.lower(), progress=progress),
                done,
                writes=True,
            )

    def _write(self, path: Path, kind: str, snapshot: Document, source: Path | None) -> None:
        workspace, like = self._workspace, snapshot.image.with_source(path=source)

        def write(progress: Progress) -> None:
            save_document(path, snapshot, like, kind.lower(), progress)

        def done(_: None) -> None:
            workspace.set_hint(f"Exported {path.name}. It names the patient.")

        def failed(error: Exception) -> None:
            parent, find = workspace.window(), "Find the series…"
            if not isinstance(error, ChoiceNeeded):
                workspace.report(error)
            elif dialogs.ask(parent, str(error), [find, "Cancel"]) == find and (
                folder := dialogs.ask_folder(parent, "The folder of this image's DICOM series")
            ):
                self._write(path, kind, snapshot, folder)

        workspace.jobs.start(f"Writing {path.name}", write, done, failed, writes=True)
