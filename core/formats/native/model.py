"""A trained model as JSON."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from core.errors import InputError, check_format
from core.formats.files import read_json, write_json
from core.formats.tables.reading import open_table
from core.learning.columns import is_number
from core.learning.features import MAX_TERMS, Encoding
from core.learning.layers import ACTIVATIONS, LINKS, Layers
from core.learning.methods import METHODS
from core.learning.model import Model
from core.learning.parameters import DEGREE

VERSION = 1


def save_model(path: str | Path, model: Model) -> None:
    write_json(Path(path), model_to_json(model))


def open_model(path: str | Path) -> Model:
    return model_from_json(read_json(Path(path)), Path(path).name)


def open_table_for(model: Model, path: str | Path, **choices: Any) -> pd.DataFrame:
    """A table to predict on. A category such as 1.50 stays as written, even among its like."""
    table = open_table(path, **choices)
    misread = [n for n in model.encoding.shares if n in table and is_number(table[n].dtype)]
    if not misread:
        return table
    types = dict.fromkeys(misread, "text") | (choices.pop("types", None) or {})
    return open_table(path, types=types, **choices)


def model_to_json(model: Model) -> dict[str, Any]:
    encoding, layers = model.encoding, model.layers
    return {
        "format": "contourlab-model",
        "version": VERSION,
        "method": model.method,
        "target": model.target,
        "classes": list(model.classes),
        "settings": {k: list(v) if isinstance(v, tuple) else v for k, v in model.settings.items()},
        "stop_reason": model.stop_reason,
        "numbers": [{"name": name, "mean": mean} for name, mean in encoding.means.items()],
        "categories": [
            {"name": name, "levels": list(shares), "shares": list(shares.values())}
            for name, shares in encoding.shares.items()
        ],
        "degree": encoding.degree,
        "terms": encoding.names,
        "shift": encoding.shift.tolist(),
        "scale": encoding.scale.tolist(),
        "activation": layers.activation,
        "link": layers.link,
        "threshold": layers.threshold,
        "layers": [matrix.tolist() for matrix in layers.matrices(model.weights)],
    }


def model_from_json(content: Any, name: str) -> Model:
    check_format(content, "model", VERSION, name)
    try:
        encoding = _encoding(content)
        layers, weights = _layers(content, encoding.width)
        classes = tuple(
            _typed(each, str | int | float) for each in _typed(content["classes"], list)
        )
        _need(layers.sizes[-1] == (len(classes) if len(classes) > 2 else 1), "classes")
        _need(len(classes) > 1 or (not classes and layers.link == "identity"), "classes")
        _need(content["method"] in METHODS, "method")
        notes = _typed(content["settings"], dict), _typed(content["stop_reason"], str)
        target = _typed(content["target"], str)
        return Model(content["method"], target, classes, encoding, layers, weights, *notes)
    except KeyError as error:
        raise InputError(f"{name} is damaged: it has no {error}.") from None
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} is damaged: {str(error).rstrip('.'):.200}.") from None


def _encoding(content: dict[str, Any]) -> Encoding:
    means = {_typed(e["name"], str): float(_finite(e["mean"], 0)) for e in content["numbers"]}
    shares = {}
    for entry in content["categories"]:
        levels = [_typed(level, str) for level in entry["levels"]]
        values = _finite(entry["shares"], 1).tolist()
        shares[_typed(entry["name"], str)] = dict(zip(levels, values, strict=True))
    shift, scale = _finite(content["shift"], 1), _finite(content["scale"], 1)
    encoding = Encoding(means, shares, DEGREE.check(content["degree"]), shift, scale)
    _need(0 < encoding.width == len(shift) == len(scale) <= MAX_TERMS and scale.all(), "terms")
    return encoding


def _layers(content: dict[str, Any], width: int) -> tuple[Layers, np.ndarray]:
    matrices = [_finite(matrix, 2) for matrix in content["layers"]]
    sizes = (width, *(matrix.shape[1] for matrix in matrices))
    _need(matrices and [len(matrix) - 1 for matrix in matrices] == list(sizes[:-1]), "layers")
    _need(content["link"] in LINKS, "link")
    _need(content["activation"] in ACTIVATIONS, "activation")
    threshold = float(_finite(content["threshold"], 0))
    layers = Layers(sizes, content["link"], content["activation"], threshold)
    return layers, np.concatenate([matrix.ravel() for matrix in matrices])


def _finite(values: Any, ndim: int) -> np.ndarray:
    array = np.array(values, float)
    if array.ndim != ndim or not np.isfinite(array).all():
        raise ValueError(f"{values!r:.40} does not have the expected numbers")
    return array


def _typed(value: Any, kind: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"{value!r:.40} is of the wrong type")
    return value


def _need(condition: Any, part: str) -> None:
    if not condition:
        raise ValueError(f"the entry {part!r} does not fit the rest")
