"""Keeping work: project files, autosave, folders of cases, and batches."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from gui.project.autosave import Autosave
from gui.project.batches import Batches
from gui.project.cases import Cases
from gui.project.files import ProjectFiles

if TYPE_CHECKING:
    from gui.shell.window import Window


@dataclass(frozen=True)
class Keeping:
    files: ProjectFiles
    cases: Cases
    autosave: Autosave
    batches: Batches


def install(window: "Window") -> Keeping:
    files = ProjectFiles(window)
    cases = Cases(window, files)
    return Keeping(files, cases, Autosave(window, files, cases), Batches(window))
