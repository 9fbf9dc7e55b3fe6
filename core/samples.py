"""Pictures that come with scikit-image."""

from importlib.resources import files
from pathlib import Path

SAMPLES = {
    "Coins": "coins.png",
    "Cell (phase microscopy)": "cell.png",
    "Stained tissue": "ihc.png",
    "Retina": "retina.jpg",
}


def sample_path(file_name: str) -> Path:
    return Path(str(files("skimage"))) / "data" / file_name
