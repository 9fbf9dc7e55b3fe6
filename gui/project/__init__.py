"""Keeping work: project files, autosave, folders of cases, and batches."""

from dataclasses import dataclass

from gui.project.autosave import Autosave
from gui.project.batches import Batches
from gui.project.cases import Cases
from gui.project.files import ProjectFiles
from gui.shell.shell import Shell


@dataclass(frozen=True)
class ProjectFeatures:
    files: ProjectFiles
    cases: Cases
    autosave: Autosave
    batches: Batches


def install(window: Shell) -> ProjectFeatures:
    files = ProjectFiles(window)
    cases = Cases(window, files)
    return ProjectFeatures(files, cases, Autosave(window, files, cases), Batches(window))
