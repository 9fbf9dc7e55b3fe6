"""ContourLab without a window. The names here are the public ones; each loads on first use."""

from importlib import import_module
from typing import Any

_HOMES = {
    "InputError": "core.errors",
    "Image": "core.imaging.image",
    "open_image": "core.formats.images.opening",
    "open_labels": "core.formats.labels",
    "open_structures": "core.formats.labels",
    "save_labels": "core.formats.labels",
    "segment": "core.segmentation.plan",
    "list_series": "core.formats.images.opening",
    "segment_slice": "core.segmentation.slicewise",
    "interpolate": "core.segmentation.slicewise",
    "complete": "core.segmentation.completion",
    "least_sure_slice": "core.segmentation.completion",
    "find_rest": "core.segmentation.finder",
    "threshold": "core.imaging.thresholds",
    "keep_largest": "core.imaging.pieces",
    "split_pieces": "core.imaging.pieces",
    "save_table": "core.formats.tables.export",
    "measure": "core.measurement.table",
    "summarise": "core.measurement.summaries",
    "combine": "core.measurement.summaries",
    "compare_study": "core.sessions.study_comparison",
    "compare": "core.measurement.by_label",
    "apply_gates": "core.measurement.gates",
    "learn_gates": "core.measurement.splits",
    "separate_stains": "core.imaging.stains",
    "track": "core.segmentation.tracking",
    "train_classifier": "core.segmentation.pixel_classifier",
    "taught_objects": "core.segmentation.class_objects",
    "run_batch": "core.batch.runner",
    "open_project": "core.sessions.project",
    "open_study": "core.sessions.study",
    "export_study": "core.sessions.study_export",
    "measure_study": "core.sessions.study_tables",
    "LabelTable": "core.document.label_table",
    "open_label_table": "core.formats.label_tables",
    "save_label_table": "core.formats.label_tables",
    "open_table": "core.formats.tables.reading",
    "train": "core.learning.train",
    "cross_validate": "core.learning.validation",
    "train_segmenter": "core.sessions.study_segmenter",
    "get_pretrained": "core.networks.pretrained",
    "open_segmenter": "core.formats.native.segmenter",
    "open_model": "core.formats.native.model",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'core' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
