"""Keeping work: project files, autosave, folders of cases, slides and batches."""

from dataclasses import dataclass

from gui.project.autosave import Autosave
from gui.project.batches import Batches
from gui.project.cases import Cases
from gui.project.files import ProjectFiles
from gui.project.slides import Slides
from gui.shell.shell import Shell


@dataclass(frozen=True)
class ProjectFeatures:
    files: ProjectFiles
    cases: Cases
    autosave: Autosave
    batches: Batches
    slides: Slides


def install(window: Shell) -> ProjectFeatures:
    files = ProjectFiles(window)
    cases = Cases(window, files)
    autosave = Autosave(window, files, cases)
    return ProjectFeatures(files, cases, autosave, Batches(window), Slides(window, cases))
