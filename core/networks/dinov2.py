"""DINOv2-small, a frozen vision transformer, in numpy: a description of each tile of a picture.

Oquab et al. 2023, doi:10.48550/arXiv.2304.07193. Departures, both for speed: GELU is in its tanh
form, and positions are interpolated by splines.
"""

import numpy as np

from core.networks.unet import Weights

TILE = 14  # pixels a side
WIDTH, HEADS, DEPTH = 384, 6, 12
READ_AFTER = (4, 8, 12)  # layers: the early ones know texture, and the last ones things
FEATURES = WIDTH * len(READ_AFTER)
_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)


def describe(weights: Weights, picture: np.ndarray) -> np.ndarray:
    """(rows, columns, FEATURES), for RGB from 0 to 1 whose sides are multiples of `TILE`."""
    rows, columns = (side // TILE for side in picture.shape[:2])
    tiles = ((picture - _MEAN) / _DEVIATION).reshape(rows, TILE, columns, TILE, 3)
    tiles = tiles.transpose(0, 2, 4, 1, 3).reshape(rows * columns, -1).astype(np.float32)
    tokens = _linear(weights, "embeddings.patch_embeddings.projection", tiles)
    tokens = np.concatenate([weights["embeddings.cls_token"][0], tokens])
    tokens += _positions(weights["embeddings.position_embeddings"][0], rows, columns)
    read = []
    for index in range(DEPTH):
        layer = f"encoder.layer.{index}"
        attended = _attention(
            weights, f"{layer}.attention", _norm(weights, f"{layer}.norm1", tokens)
        )
        tokens += attended * weights[f"{layer}.layer_scale1.lambda1"]
        hidden = _linear(weights, f"{layer}.mlp.fc1", _norm(weights, f"{layer}.norm2", tokens))
        mixed = _linear(weights, f"{layer}.mlp.fc2", _gelu(hidden))
        tokens += mixed * weights[f"{layer}.layer_scale2.lambda1"]
        if index + 1 in READ_AFTER:
            read.append(_norm(weights, "layernorm", tokens[1:]))
    return np.concatenate(read, axis=-1).reshape(rows, columns, -1)


def _positions(learnt: np.ndarray, rows: int, columns: int) -> np.ndarray:
    from scipy import ndimage  # slow to import, and the window loads this file at launch

    side = round((len(learnt) - 1) ** 0.5)
    down, across = (
        ndimage.zoom(
            np.eye(side, dtype=np.float32), (count / side, 1), mode="nearest", grid_mode=True
        )
        for count in (rows, columns)
    )
    grid = across @ (down @ learnt[1:].reshape(side, -1)).reshape(rows, side, -1)
    return np.concatenate([learnt[:1], grid.reshape(rows * columns, -1)])


def _linear(weights: Weights, name: str, values: np.ndarray) -> np.ndarray:
    matrix = weights[f"{name}.weight"]
    result = values @ matrix.reshape(len(matrix), -1).T
    result += weights[f"{name}.bias"]
    return result


def _norm(weights: Weights, name: str, values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(axis=-1, keepdims=True)
    centred /= np.sqrt(np.square(centred).mean(axis=-1, keepdims=True) + 1e-6)
    return centred * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def _attention(weights: Weights, name: str, tokens: np.ndarray) -> np.ndarray:
    queries, keys, values = (
        np.split(_linear(weights, f"{name}.attention.{part}", tokens), HEADS, axis=1)
        for part in ("query", "key", "value")
    )
    heads = []
    for query, key, value in zip(queries, keys, values, strict=True):
        shares = (query * query.shape[1] ** -0.5) @ key.T
        shares -= shares.max(axis=1, keepdims=True)
        np.exp(shares, out=shares)
        heads.append(shares @ value / shares.sum(axis=1, keepdims=True))
    return _linear(weights, f"{name}.output.dense", np.concatenate(heads, axis=1))


def _gelu(values: np.ndarray) -> np.ndarray:
    gate = np.square(values)
    gate *= 0.0356774
    gate += 0.7978846
    gate *= values
    np.tanh(gate, out=gate)
    gate += 1
    gate *= values
    gate *= 0.5
    return gate
