"""The weights of DINOv2-small, which are not shipped: where they are kept, and how they arrive."""

import shutil
from functools import lru_cache
from os import PathLike
from pathlib import Path

import numpy as np

from core.errors import InputError
from core.home import home_folder
from core.networks import dinov2
from core.networks.unet import Weights

MODEL, FILE, MEGABYTES = "facebook/dinov2-small", "model.safetensors", 88


def pretrained_path() -> Path | None:
    """The copy from a user's folder, or else the one in Hugging Face's cache. It asks no server."""
    from huggingface_hub import try_to_load_from_cache

    if _copy().exists():
        return _copy()
    cached = try_to_load_from_cache(MODEL, FILE)
    return Path(cached) if isinstance(cached, str) else None


def pretrained_weights() -> Weights | None:
    path = pretrained_path()
    return _read(path) if path else None


def get_pretrained(folder: str | PathLike[str] | None = None) -> Path:
    """Download DINOv2-small, or take it from a folder that holds its model.safetensors."""
    if folder is None:
        return _download()
    _read(Path(folder, FILE))
    try:
        _copy().parent.mkdir(parents=True, exist_ok=True)
        return Path(shutil.copyfile(Path(folder, FILE), _copy().with_suffix(".part"))).replace(
            _copy()
        )
    except OSError as error:
        raise InputError(f"Cannot copy {FILE} to {_copy().parent}: {error.strerror}.") from None


def _download() -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(MODEL, FILE))
    except Exception as error:  # each release of the client has its own family of these
        raise InputError(
            f"Cannot download {MODEL} from huggingface.co ({type(error).__name__}). "
            f"Fetch its {FILE} on another computer, and choose the folder that holds it."
        ) from None


def _copy() -> Path:
    return home_folder() / "dinov2-small.safetensors"


@lru_cache(maxsize=1)
def _read(path: Path) -> Weights:
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    if not path.is_file():
        raise InputError(f"There is no {path.name} in {path.parent}.")
    try:
        weights = load_file(path)
        dinov2.describe(weights, np.zeros((dinov2.TILE, dinov2.TILE, 3), np.float32))
    except (SafetensorError, OSError, KeyError, ValueError, TypeError):
        raise InputError(f"{path} does not hold the weights of {MODEL}.") from None
    return weights
