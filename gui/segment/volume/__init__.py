"""What scans add to Segment: series, label files, outlines, work by slices, and the 3D view."""

from dataclasses import dataclass

from gui.segment.volume.checking import SliceChecking
from gui.segment.volume.chooser import SeriesCommands
from gui.segment.volume.dicom_export import DicomExport
from gui.segment.volume.exchange import Exchange
from gui.segment.volume.slices import SliceCommands
from gui.segment.volume.surfaces import SurfacePanel
from gui.segment.volume.windowing import WindowFollower
from gui.segment.workbench import Workbench


@dataclass(frozen=True)
class VolumeFeatures:
    series: SeriesCommands
    exchange: Exchange
    dicom: DicomExport
    slices: SliceCommands
    checking: SliceChecking
    window: WindowFollower
    surfaces: SurfacePanel


def install(workspace: Workbench) -> VolumeFeatures:
    checking = SliceChecking(workspace)
    return VolumeFeatures(
        SeriesCommands(workspace),
        Exchange(workspace),
        DicomExport(workspace),
        SliceCommands(workspace, checking),
        checking,
        WindowFollower(workspace.session, workspace.canvas),
        SurfacePanel(workspace, workspace.session, workspace.canvas),
    )
