"""Help with outlining: find the rest, teach a classifier, and compare with a reference."""

from dataclasses import dataclass
from functools import partial

from gui.segment.assist.find import FindPanel
from gui.segment.assist.reference import ReferencePanel
from gui.segment.assist.teach import TeachPanel
from gui.segment.host import ToolHost
from gui.widgets.controls import scrolling


@dataclass(frozen=True)
class Assist:
    finding: FindPanel
    teaching: TeachPanel
    reference: ReferencePanel


def install(workspace: ToolHost) -> Assist:
    assist = Assist(FindPanel(workspace), TeachPanel(workspace), ReferencePanel(workspace))
    for title, page, icon, tip in (
        ("Find", assist.finding, "auto-fix", "Find all objects like the outlined ones"),
        ("Teach", assist.teaching, "school-outline", "Teach a classifier with a few strokes"),
        ("Compare", assist.reference, "compare", "Compare the objects with a reference"),
    ):
        workspace.add_panel(title, scrolling(page), "upper", icon=icon, tip=tip)
        page.wanted.connect(partial(workspace.show_panel, title))
    return assist
