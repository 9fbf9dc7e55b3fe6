"""The objects and labels: their list, the tools that correct them, and their measurements."""

from dataclasses import dataclass

from gui.segment.labels.commands import LabelCommands
from gui.segment.objects.cavities import CavityButton
from gui.segment.objects.classify import ClassifyCommands
from gui.segment.objects.editing import Editing
from gui.segment.objects.gating import GatePanel
from gui.segment.objects.measuring import MeasurementsPanel
from gui.segment.objects.panel import ObjectsPanel
from gui.segment.objects.tracks import TracksPanel
from gui.segment.workbench import Workbench


@dataclass(frozen=True)
class Objects:
    editing: Editing
    labels: LabelCommands
    panel: ObjectsPanel
    measurements: MeasurementsPanel
    classify: ClassifyCommands
    gates: GatePanel
    tracks: TracksPanel
    cavities: CavityButton


def install(workspace: Workbench) -> Objects:
    editing, place = Editing(workspace), (workspace, workspace.session, workspace.canvas)
    labels = LabelCommands(workspace)
    panel, measurements = ObjectsPanel(*place, editing, labels), MeasurementsPanel(*place)
    classify, gates = (
        ClassifyCommands(workspace, measurements),
        GatePanel(*place, measurements.live),
    )
    tracks, cavities = TracksPanel(*place), CavityButton(workspace)
    return Objects(editing, labels, panel, measurements, classify, gates, tracks, cavities)
