"""Opening an image and exporting its labels."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from core.document.document import Document
from core.errors import InputError, Progress
from core.formats.images.opening import ChoiceNeeded, open_image
from core.formats.inputs import new_document, protect_inputs
from core.formats.labels import is_flat, save_layers
from core.imaging.layers import Layers, flattened, overlap_in
from core.samples import SAMPLES, sample_path
from gui.segment.session import SegmentSession
from gui.shell import dialogs, exports
from gui.shell.workspace import Workspace

Loaded = TypeVar("Loaded")

NO_OBJECT = "There is no object to export. Outline one first."
_ON_TOP, _MAX_LAYERS_OFFERED = "Smaller objects on top", 4
_VOLUME_LABELS = {
    "NIfTI": [".nii.gz", ".nii"],
    "NRRD": [".nrrd"],
    "3D Slicer, with names and colours": [".seg.nrrd"],
    "TIFF": [".tif", ".tiff"],
}


class ImageFiles:
    def __init__(
        self, workspace: Workspace, session: SegmentSession, show: Callable[[Document, str], None]
    ) -> None:
        self._workspace, self._session, self._show = workspace, session, show
        # Asks the user to settle a ChoiceNeeded. Returns open_image's keywords, or None.
        self.chooser: Callable[[Path, ChoiceNeeded], dict[str, Any] | None] | None = None
        # Opens a file that can only be labels of the open image, and says whether it is one.
        self.open_labels: Callable[[Path], bool] = lambda _: False
        # Make cases of a slide's regions, given its series, and of all so many series of a file.
        self.mark_regions: Callable[[Path, int | None], None] = lambda *_: None
        self.part_series: Callable[[Path, int], None] = lambda *_: None
        workspace.shell.ways_to_open |= {
            "slices of a volume": self.open,
            "frames of a film": partial(self.open, axes="TYX"),
        }
        for title, name in SAMPLES.items():
            workspace.add_action("File/Open sample", title, partial(self.open, sample_path(name)))

    def open(self, path: Path, then: Callable[[], None] | None = None, **choices: Any) -> None:
        """The open work stays until the new image has arrived."""
        workspace = self._workspace

        def arrive(document: Document) -> None:
            if workspace.shell.may_discard(workspace):
                # A series' folder is often named after its patient, or just "DICOM".
                is_series = document.image.source.title and (path.is_dir() or not path.suffix)
                self._show(document, document.image.source.title if is_series else path.name)
                workspace.shell.opened.emit(path)
                if then:
                    then()

        self.read(path, arrive, partial(_load, path), **choices)

    def read(
        self,
        path: Path,
        arrive: Callable[[Loaded], None],
        load: Callable[..., Loaded],
        **choices: Any,
    ) -> None:
        """Call `load(progress, **choices)` in the background, and ask what the file leaves open."""
        workspace = self._workspace

        def done(loaded: Loaded) -> None:
            earlier = self._session.document
            arrive(loaded)
            if self._session.document is not earlier:
                workspace.shell.banner.add(self._session.image.caution)

        def fail(error: Exception) -> None:
            if not isinstance(error, ChoiceNeeded) or self.chooser is None:
                workspace.shell.report(error)
            elif error.keyword == "region":
                self.mark_regions(path, choices.get("series"))
            elif (chosen := self.chooser(path, error)) is not None:
                self.read(path, arrive, load, **{**choices, **chosen})

        workspace.jobs.latest(
            self,
            f"Opening {path.name}",
            partial(load, **choices),
            done,
            fail,
        )

    def export_objects(
        self,
        what: str,
        kinds: dialogs.Kinds,
        write: Callable[[Path, Document, Layers, Progress], None],
    ) -> None:
        self._session.settle()
        workspace, document = self._workspace, self._session.document
        if not document.objects:
            workspace.report(InputError(NO_OBJECT))
        elif path := exports.ask_path(workspace, f"Export {what}", kinds, what):
            snapshot, hint = document.snapshot(), f"Exported the {what} to {path.name}."
            if (choose := self._layers_for(path)) is None:
                return

            def work(progress: Progress) -> None:
                write(path, snapshot, choose(snapshot.layers), progress)

            workspace.jobs.start(
                f"Exporting {what}", work, lambda _: workspace.set_hint(hint), writes=True
            )

    def _layers_for(self, path: Path) -> Callable[[Layers], Layers] | None:
        """What a file is to hold of the layers, or None if the user gives up."""
        if not is_flat(path) or not overlap_in(self._session.document.layers):
            return lambda layers: layers
        used = sorted(self._session.document.by_layer(self._session.document.objects))
        alone = {f"Only layer {n + 1}": n for n in used[:_MAX_LAYERS_OFFERED]}
        question = (
            f"Some objects overlap, and a pixel of {path.name} has one label. "
            "A .seg.nrrd, outlines and DICOM keep every object whole."
        )
        answer = dialogs.ask(self._workspace, question, [_ON_TOP, *alone, "Cancel"])
        if answer in alone:
            return lambda layers: [layers[alone[answer]]]
        return (lambda layers: [flattened(layers)]) if answer == _ON_TOP else None

    def ask_export(self) -> None:
        kinds = dict(_VOLUME_LABELS)
        if self._session.image.ndim == 2:
            kinds = {"PNG": [".png"], "TIFF": kinds["TIFF"], **kinds}
        self.export_objects("labels", kinds, _write_labels)


def _write_labels(path: Path, snapshot: Document, layers: Layers, progress: Progress) -> None:
    protect_inputs(path, snapshot)
    save_layers(path, layers, snapshot.image, objects=snapshot.objects)


def _load(path: Path, progress: Progress, **choices: Any) -> Document:
    return new_document(open_image(path, **choices, progress=progress))
