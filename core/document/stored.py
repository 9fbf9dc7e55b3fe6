"""A document as plain JSON with arrays for leaves, for projects, autosaves and lessons."""

from dataclasses import asdict
from typing import Any

from core.document.document import Document
from core.document.image import Image
from core.document.objects import ObjectInfo
from core.errors import InputError

_IMAGE_FACTS = ("spacing", "channels", "unit", "origin", "direction", "channel_names", "rgb")
_IMAGE_FACTS += ("inverted", "value_unit", "frames", "grid_notes")  # type: ignore[assignment]


def document_to_tree(document: Document) -> dict[str, Any]:
    image = document.image
    return {
        "image": {"pixels": image.pixels, **{name: getattr(image, name) for name in _IMAGE_FACTS}},
        "labels": document.labels.copy(),
        "objects": [
            {**asdict(info), "label": label, "region": [[s.start, s.stop] for s in info.region]}
            for label, info in document.objects.items()
        ],
    }


def document_from_tree(tree: Any) -> Document:
    try:
        facts = {name: _as_tuples(value) for name, value in tree["image"].items()}
        document = Document(Image(**facts))
        document.labels[...] = tree["labels"]
        for entry in tree["objects"]:
            info = {**entry, "region": tuple(slice(*span) for span in entry["region"])}
            label = info.pop("label")
            document.objects[label] = ObjectInfo(**info)
    except (KeyError, TypeError, ValueError, AttributeError):
        raise InputError("The stored image or its objects are damaged.") from None
    return document


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value
