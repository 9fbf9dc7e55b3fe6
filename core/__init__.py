"""ContourLab without a window. The names here are the public ones; each loads on first use."""

from importlib import import_module
from typing import Any

_HOMES = {
    "InputError": "core.errors",
    "Image": "core.document.image",
    "open_image": "core.formats.images",
    "open_labels": "core.formats.labels",
    "save_labels": "core.formats.labels",
    "segment": "core.contours.plan",
    "list_series": "core.formats.images",
    "segment_slice": "core.contours.slices",
    "interpolate": "core.contours.slices",
    "find_rest": "core.contours.finder",
    "save_table": "core.formats.table_export",
    "measure": "core.document.measurements",
    "summarise": "core.document.summaries",
    "combine": "core.document.summaries",
    "compare": "core.document.agreement",
    "run_batch": "core.batch",
    "open_table": "core.formats.tables",
    "train": "core.learning.train",
    "cross_validate": "core.learning.validation",
    "open_model": "core.formats.model",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'core' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
