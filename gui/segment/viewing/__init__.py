"""Ways of looking: the several images of a case, the window and level, and the ruler."""

from dataclasses import dataclass

from gui.segment.viewing.images import CaseImages
from gui.segment.viewing.ruler import Ruler
from gui.segment.viewing.window_level import WindowLevel
from gui.segment.workbench import Workbench


@dataclass(frozen=True)
class Viewing:
    images: CaseImages
    ruler: Ruler


def install(workspace: Workbench) -> Viewing:
    ruler = Ruler(workspace)
    window = WindowLevel(workspace.session, workspace.canvas)
    workspace.add_tool(window, "Window and level", "contrast-circle", "A", "Contrast")
    workspace.add_tool(ruler, "Ruler", "ruler", "G")
    tip = "Zooming one view zooms the others about the crosshair"
    link = workspace.canvas.link_zoom
    workspace.add_action("View", "Linked zoom", link, section=10, checked=True, tip=tip)
    return Viewing(CaseImages(workspace), ruler)
