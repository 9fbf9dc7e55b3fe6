"""The Segment workspace as data, for projects, autosaves and lessons."""

from typing import TYPE_CHECKING, Any

from core.contours.methods import DEFAULT_METHOD, METHODS
from core.contours.seeds import read_seeds
from core.document.display import Display, automatic_display
from core.document.document import Document
from core.document.stored import document_from_tree, document_to_tree
from core.errors import InputError
from core.imaging.boxes import Plane
from gui.segment.session import Draft

if TYPE_CHECKING:
    from gui.segment.workspace import SegmentWorkspace


def take_snapshot(workspace: "SegmentWorkspace") -> dict[str, Any]:
    session = workspace.session
    plane = session.draft.plane
    return {
        "document": document_to_tree(session.document),
        "seeds": [seed.to_json(keep_arrays=True) for seed in session.seeds],
        "plane": None if plane.axis is None else [plane.axis, plane.index],
        "replacing": list(session.draft.replacing),
        "method": session.method,
        "settings": {method: dict(values) for method, values in session.settings.items()},
        "channels": None if session.channels is None else list(session.channels),
        "slice_only": session.slice_only,
        "auto_start": session.auto_start,
        "display": workspace.canvas.display.to_json(),
        **{name: read() for name, (read, _) in workspace.extras.items()},
    }


def restore_snapshot(workspace: "SegmentWorkspace", stored: dict[str, Any]) -> None:
    """Every key but the document or picture may be left out."""
    session = workspace.session
    try:
        document = _read_document(stored)
        image = document.image
        draft = _read_draft(stored, document)
        method = stored.get("method", DEFAULT_METHOD)
        settings = {name: dict(values) for name, values in stored.get("settings", {}).items()}
        channels = None if stored.get("channels") is None else tuple(map(int, stored["channels"]))
        if method not in METHODS or not set(channels or ()) <= set(range(image.channel_count)):
            raise ValueError
    except InputError:
        raise
    except (TypeError, ValueError, AttributeError, KeyError, IndexError, OverflowError):
        raise InputError("The stored seeds, method or channels are damaged.") from None
    display = automatic_display(image)
    if stored.get("display") is not None:
        display = Display.from_json(stored["display"], image)
    workspace.set_document(document, "", display)
    session.settings = settings
    session.set_options(
        channels=channels or None,
        slice_only=bool(stored.get("slice_only", image.frames)),
        auto_start=bool(stored.get("auto_start", True)),
    )
    session.set_method(method)
    session.set_draft(draft)
    for name, (_, write) in workspace.extras.items():
        try:
            write(stored.get(name))
        except InputError as refusal:
            workspace.shell.report(refusal)
    workspace.mark_saved()


def _read_document(stored: dict[str, Any]) -> Document:
    if "picture" in stored:
        from core.lesson_images import picture

        return Document(picture(stored["picture"]))
    given = stored["document"]
    return given if isinstance(given, Document) else document_from_tree(given)


def _read_draft(stored: dict[str, Any], document: Document) -> Draft:
    entries = stored.get("seeds", [])
    if any(isinstance(entry.get("mask"), str) for entry in entries):
        raise InputError("A stored mask seed must hold its pixels, not the name of a file.")
    plane = Plane()
    if stored.get("plane") is not None and document.image.ndim == 3:
        axis, index = map(int, stored["plane"])
        plane = Plane(range(3)[axis], range(document.image.shape[axis])[index])
    replacing = tuple(label for label in stored.get("replacing", ()) if label in document.objects)
    return Draft(read_seeds(entries, document.image), plane, replacing)
