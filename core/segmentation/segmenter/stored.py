"""A segmenter as plain JSON: weights, label table and summary numbers, and no pixels."""

import base64
import math
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from core.document.label_table import LabelTable
from core.errors import DAMAGE, InputError
from core.imaging.labels import MAX_OBJECTS
from core.networks.dinov2 import FEATURES
from core.networks.unet import AUTO, UNetSpec, Weights, auto_spec
from core.segmentation.segmenter.architecture import STEM_WINDOW
from core.segmentation.segmenter.finder_start import finder_spec
from core.segmentation.segmenter.model import Segmenter
from core.segmentation.segmenter.preprocessing import Preprocessing
from core.segmentation.segmenter.probe import PARTS, Probe
from core.segmentation.segmenter.profiles import PROFILE_LENGTH
from core.segmentation.segmenter.scores import Score


def segmenter_to_json(segmenter: Segmenter) -> dict[str, Any]:
    spec, gestures = segmenter.spec, segmenter.gesture_weights
    return {
        "labels": segmenter.labels,
        "table": segmenter.table.to_json(),
        "instances": segmenter.instances,
        "single": segmenter.is_single,
        "scores": [asdict(score) for score in segmenter.scores],
        "steps": segmenter.steps,
        "outlines": segmenter.outlines,
        "preprocessing": asdict(segmenter.preprocessing),
        "mirrors": segmenter.mirrors,
        "network": "finder"
        if spec == finder_spec(spec.inputs)
        else {"widths": spec.widths, "strides": spec.strides, "windows": spec.windows},
        "digests": segmenter.digests,
        "profiles": segmenter.profiles,
        "weights": _pack(spec, segmenter.weights),
        "gesture_widths": auto_spec(gestures).widths if gestures else (),
        "gesture_weights": _pack(auto_spec(gestures), gestures) if gestures else "",
        "fit": segmenter.fit,
        "probe": segmenter.probe and _probe_to_json(segmenter.probe),
    }


def segmenter_from_json(stored: Any) -> Segmenter:
    def part(key: str, read: Callable[[Any], Any]) -> Any:
        try:
            return read(stored[key])
        except DAMAGE:
            raise InputError(f'The segmenter is damaged: its "{key}" cannot be read.') from None

    stored = {"fit": 1.0, "probe": None} | stored  # version 1 had neither
    preprocessing, labels = part("preprocessing", _preprocessing), part("labels", _labels)
    instances = part("instances", lambda given: bool(given) and labels in ((1,), (1, 2)))
    flows = preprocessing.ndim * (instances and labels == (1,))
    spec = part("network", lambda given: _spec(given, preprocessing, len(labels) + 1 + flows))
    return Segmenter(
        preprocessing,
        spec,
        part("weights", lambda text: _unpack(spec, text)),
        labels,
        part("single", lambda given: tuple(map(bool, _numbers(given, 0, 1, len(labels))))),
        instances,
        part("mirrors", lambda given: tuple(sorted(set(_whole(given, 0, spec.ndim - 1))))),
        part("gesture_weights", lambda text: _unpack(_gesture_spec(stored), text) if text else {}),
        part("table", LabelTable.from_json),
        part("scores", lambda given: tuple(_score(each, len(labels)) for each in given)),
        part("profiles", _profiles),
        part("digests", lambda given: _whole(given, 0, 2**24)),
        part("outlines", int),
        part("steps", int),
        part("fit", lambda given: _numbers([given], 0, 1)[0]),
        part("probe", lambda given: given and _probe(given, len(labels), spec, instances)),
    )


def _numbers(given: Any, low: float, high: float, count: int | None = None) -> tuple[float, ...]:
    numbers = tuple(map(float, given))
    if count not in (None, len(numbers)) or not all(low <= n <= high for n in numbers):
        raise ValueError
    return numbers


def _whole(given: Any, low: int, high: int, count: int | None = None) -> tuple[int, ...]:
    return tuple(map(int, _numbers(given, low, high, count)))


def _labels(given: Any) -> tuple[int, ...]:
    """A class whose label has left the table has 0, and merged ones share a number."""
    labels = _whole(given, 0, MAX_OBJECTS)
    if not 0 < len(labels) < 255:
        raise ValueError
    return labels


def _preprocessing(given: Any) -> Preprocessing:
    spacing = _numbers(given["spacing"], 1e-12, 1e12)
    levels = tuple(_numbers(each, -1e30, 1e30, 4 * bool(each)) for each in given["levels"])
    is_sound = len(spacing) in (2, 3) and len(levels) == given["channels"] > 0
    if not is_sound or given["scale"] not in ("mm", "px", "image"):
        raise ValueError
    native = _numbers(given["native"], 1e-12, 1e12, len(spacing))
    contrasts = given.get("contrasts", ())
    contrasts = _numbers(contrasts, 0, math.inf, len(levels) * bool(contrasts))
    return Preprocessing(len(levels), given["scale"], native, spacing, levels, contrasts)


def _spec(given: Any, preprocessing: Preprocessing, outputs: int) -> UNetSpec:
    if given == "finder" and (preprocessing.ndim, outputs) == (2, 4):
        return finder_spec(preprocessing.channels)
    widths, ndim = _whole(given["widths"], 1, 1024), preprocessing.ndim
    strides = tuple(_whole(each, 1, 2, ndim) for each in given["strides"])
    windows = tuple(_whole(each, 1, 3, ndim) for each in given["windows"])
    if not 0 < len(widths) == len(strides) == len(windows) <= 6 or np.equal(windows, 2).any():
        raise ValueError
    return UNetSpec(ndim, preprocessing.channels, widths, outputs, strides, windows, STEM_WINDOW)


def _gesture_spec(stored: Any) -> UNetSpec:
    widths = stored.get("gesture_widths", (24, 32, 48, 64))  # version 1 knew only these
    return replace(AUTO[2], widths=_whole(widths, 1, 1024, len(AUTO[2].widths)))


def _score(given: Any, labels: int) -> Score:
    def share(value: Any) -> Any:
        return None if value is None else _numbers([value], 0, 1)[0]

    by_label = tuple(map(share, given.get("by_label", ())))
    if len(by_label) not in (0, labels):
        raise ValueError
    return Score(**{k: share(v) for k, v in given.items() if k != "by_label"}, by_label=by_label)


def _probe_to_json(probe: Probe) -> dict[str, Any]:
    weights = base64.b64encode(probe.weights.astype("<f4").tobytes()).decode()
    choices = {"share": probe.share, "redraws": probe.redraws}
    return {"weights": weights, "always": probe.is_always, **choices}


def _probe(given: Any, labels: int, spec: UNetSpec, instances: bool) -> Probe:
    values = np.frombuffer(base64.b64decode(given["weights"], validate=True), "<f4")
    if instances or spec.ndim != 2 or spec.inputs not in (1, 3) or not np.isfinite(values).all():
        raise ValueError
    return Probe(
        values.reshape(FEATURES + 1, labels * PARTS**2),
        tuple(map(bool, _numbers(given["always"], 0, 1, labels))),
        _numbers([given["share"]], 0, 1)[0],
        bool(given.get("redraws")),
    )


def _profiles(given: Any) -> tuple[tuple[float, ...], ...]:
    if not 0 < len(given) <= 1000:
        raise ValueError
    return tuple(_numbers(each, -1e30, 1e30, PROFILE_LENGTH) for each in given)


def _shapes(spec: UNetSpec) -> Iterator[tuple[str, tuple[int, ...]]]:
    for name, layer in spec.layers.items():
        yield name, (*layer.window, layer.inputs, layer.outputs)
        yield f"{name}_bias", (layer.outputs,)


def _pack(spec: UNetSpec, weights: Weights) -> str:
    halves = np.concatenate([weights[name].ravel() for name, _ in _shapes(spec)]).astype("<f2")
    return base64.b64encode(halves.tobytes()).decode()


def _unpack(spec: UNetSpec, text: str) -> Weights:
    values = np.frombuffer(base64.b64decode(text, validate=True), "<f2").astype(np.float32)
    shapes = dict(_shapes(spec))
    ends = np.cumsum([math.prod(shape) for shape in shapes.values()])
    if len(values) != ends[-1] or not np.isfinite(values).all():
        raise ValueError
    pieces = zip(shapes.items(), np.split(values, ends[:-1]), strict=True)
    return {name: piece.reshape(shape) for (name, shape), piece in pieces}
