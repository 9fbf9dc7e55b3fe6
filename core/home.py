"""Where the program keeps its settings, log and autosaves."""

import os
from pathlib import Path

from platformdirs import user_data_path


def home_folder() -> Path:
    return Path(os.environ.get("CONTOURLAB_HOME") or user_data_path("contourlab", appauthor=False))
