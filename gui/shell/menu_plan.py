"""Which commands stand in the menus. The others keep their shortcuts, and are in the palette."""

from enum import Enum, auto

EXPORT, PANELS = "File/Export", "View/Panels"


class Listing(Enum):
    ALWAYS = auto()
    WHERE_IT_APPLIES = auto()  # only while it is enabled
    NEVER = auto()


# A menu's listing holds for its commands, unless they are named too.
PLAN = {
    Listing.ALWAYS: (
        "Open…",
        "File/Open recent",
        "Save project",
        "Save project as…",
        "Recipe and batch…",
        "Quit",
        "Undo",
        "Redo",
        "Delete",
        "Take back",
        "Merge",
        "Split into pieces",
        "Combine…",
        "Open label table…",
        "Send to Learn",
        "Classify the objects",
        "Draft the rest",
        "Compare with a reference…",
        "Play",
        "Next object",
        "Keep as drawn",
        "Another outline",
        "Compare two runs",
        "Present",
        "Inspect",
        "View/Labels",
        "View/Theme",
        "Reset layout",
        "All lessons",
        "Save as a lesson…",
        "Help",
    ),
    Listing.WHERE_IT_APPLIES: (
        EXPORT,
        "Series, time and axes…",
        "Regions of the slide…",
        "Separate the stains",
        "Objects/Slices",
        "Link over time",
        "Compare the study…",
        "Next channel",
        "Leave the lesson",
    ),
    Listing.NEVER: ("Open table…", "Run history as a table…", PANELS),
}
_BY_NAME = {name: listing for listing, names in PLAN.items() for name in names}


def listing_of(menu: str, text: str, otherwise: Listing) -> Listing:
    return _BY_NAME.get(text) or _BY_NAME.get(menu) or otherwise
