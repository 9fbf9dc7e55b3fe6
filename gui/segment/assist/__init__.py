"""Help with outlining: draft the rest from examples, and compare with a reference."""

from dataclasses import dataclass
from functools import partial

from gui.segment.assist.draft import TITLE, DraftPanel
from gui.segment.assist.from_objects import FromObjects
from gui.segment.assist.from_strokes import FromStrokes
from gui.segment.assist.reference import ReferencePanel
from gui.segment.host import ToolHost
from gui.widgets.controls import scrolling


@dataclass(frozen=True)
class Assist:
    drafting: DraftPanel
    from_objects: FromObjects
    from_strokes: FromStrokes
    reference: ReferencePanel


def install(workspace: ToolHost) -> Assist:
    panel, reference = DraftPanel(workspace), ReferencePanel(workspace)
    assist = Assist(panel, FromObjects(workspace), FromStrokes(workspace), reference)
    panel.add(assist.from_objects)
    panel.add(assist.from_strokes)
    tip = "It learns from what you have outlined, and drafts the rest"
    workspace.add_panel(TITLE, scrolling(panel), "upper", icon="auto-fix", tip=tip)
    reference.wanted.connect(partial(workspace.show_panel, "Compare"))
    return assist
