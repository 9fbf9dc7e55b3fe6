"""The accepted objects: their list, the tools that correct them, and their measurements."""

from dataclasses import dataclass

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
    panel: ObjectsPanel
    measurements: MeasurementsPanel
    bridge: ClassifyCommands
    gates: GatePanel
    tracks: TracksPanel


def install(workspace: Workbench) -> Objects:
    editing = Editing(workspace)
    panel, measurements = ObjectsPanel(workspace, editing), MeasurementsPanel(workspace)
    bridge, gates = (
        ClassifyCommands(workspace, measurements),
        GatePanel(workspace, measurements.live),
    )
    return Objects(editing, panel, measurements, bridge, gates, TracksPanel(workspace))
