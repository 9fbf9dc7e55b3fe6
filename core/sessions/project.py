"""A project: the state of Segment and Learn, and where an autosave of it belongs."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from core.document.document import Document
from core.document.objects import ObjectInfo
from core.errors import InputError, Progress, no_progress
from core.formats.images.reading import refusing
from core.formats.inputs import recall_source
from core.formats.native.project import Stamp, StoredProject, read_project
from core.formats.structures import named_masks
from core.imaging.image import Image
from core.sessions.segment import SegmentState


@dataclass(frozen=True, eq=False)
class Project:
    segment: SegmentState | None = None
    learn: dict[str, Any] | None = None
    front: str = "segment"  # the workspace that was shown

    @property
    def document(self) -> Document:
        if self.segment is None:
            raise InputError("The project holds a table, and no image.")
        return self.segment.document

    @property
    def image(self) -> Image:
        return self.document.image

    @property
    def labels(self) -> np.ndarray:
        return self.document.labels

    @property
    def structures(self) -> dict[str, np.ndarray]:
        """Each object's mask by name, whole even where they overlap."""
        return named_masks(self.document.layers, {n: i.name for n, i in self.objects.items()})

    @property
    def objects(self) -> dict[int, ObjectInfo]:
        return self.document.objects

    @staticmethod
    def from_stored(stored: StoredProject) -> "Project":
        """The slow part of opening, which any thread may do."""
        trees, segment, learn = stored.workspaces, None, None
        if "segment" in trees:
            segment = SegmentState.from_tree(trees["segment"])
            recall_source(segment.document)
        if "learn" in trees:
            from core.learning.task import Task

            learn = {
                **trees["learn"],
                "question": Task.from_tree(trees["learn"].get("question")),
            }
        if segment is None and learn is None:
            raise InputError("it has no work that this version of ContourLab can read.")
        return Project(segment, learn, stored.front)


def open_project(path: str | PathLike[str], *, progress: Progress = no_progress) -> Project:
    """A `.contourlab` file: its `image`, its `labels`, and its `objects` by label."""
    stored = read_project(path, progress)
    with refusing(Path(path)):
        return Project.from_stored(stored)


@dataclass(frozen=True)
class RecoveryInfo:
    """What puts recovered work back in its place. An autosave never leaves its computer."""

    when: str = ""
    name: str = "Recovered"
    source: str | None = None  # of the image
    study: list[str] | None = None  # its folder, and where its projects are kept
    project: str | None = None
    stamp: Stamp = None  # of the project's file, when it was last read or written
    unsaved: list[str] = field(default_factory=lambda: ["segment", "learn"])

    @staticmethod
    def from_notes(notes: dict[str, Any]) -> "RecoveryInfo":
        return RecoveryInfo(**{key: notes[key] for key in notes.keys() & vars(RecoveryInfo())})
