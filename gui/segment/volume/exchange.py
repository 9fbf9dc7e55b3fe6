"""Label files in as objects, and outlines and surfaces out."""

from functools import partial
from pathlib import Path

import core
from core.document.document import Document
from core.errors import Progress
from core.formats.images.signatures import holds_structures
from core.formats.labels import save_layers
from core.imaging.layers import Layers
from gui.segment.labels.masks import open_as_objects
from gui.segment.workbench import Workbench
from gui.shell import dialogs

_OUTLINES = {"ImageJ ROI set": [".zip"], "GeoJSON for QuPath": [".geojson"]}
_SURFACES = {"STL in millimetres": [".stl"]}


class Exchange:
    def __init__(self, workspace: Workbench) -> None:
        self._workspace = workspace
        workspace.shell.ways_to_open["labels of this image"] = partial(open_as_objects, workspace)
        outlines = partial(self._export, "outlines", _OUTLINES)
        workspace.add_export("Outlines…", outlines, tip="For ImageJ or QuPath")
        surfaces = partial(self._export, "surfaces", _SURFACES)
        workspace.add_export("Surfaces…", surfaces, lambda i: i.ndim - i.frames == 3, tip="As STL")
        workspace.files.open_labels = self._open_if_labels

    def _open_if_labels(self, path: Path) -> bool:
        if is_mask := path.name.lower().endswith(".seg.nrrd") or holds_structures(path):
            open_as_objects(self._workspace, path)
        return is_mask

    def _export(self, what: str, kinds: dialogs.Kinds) -> None:
        options = self._workspace.session.analysis.options

        def write(path: Path, snapshot: Document, layers: Layers, progress: Progress) -> None:
            image, objects, table = snapshot.image, snapshot.objects, None
            if path.suffix.lower() == ".geojson":
                table = core.measure(
                    image, layers[0], objects, progress, layers=layers[1:], **options
                )
            save_layers(path, layers, image, objects=objects, measurements=table, progress=progress)

        self._workspace.files.export_objects(what, kinds, write)
