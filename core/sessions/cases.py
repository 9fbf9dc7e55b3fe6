"""The images in a folder, without the results that ContourLab has written there."""

import re
from functools import cache
from pathlib import Path

from core.formats.images.opening import find_images

OUTPUT_MARK = ".contourlab-output"  # a folder that holds this file holds results, and no case


def without_outputs(paths: list[Path], chosen: Path | None = None) -> list[Path]:
    """With `chosen`, only the folders inside that one can count as results."""

    @cache
    def is_output(folder: Path) -> bool:
        try:
            is_marked = (folder / OUTPUT_MARK).exists()
        except OSError:
            is_marked = False
        return folder != chosen and (
            is_marked or (folder != folder.parent and is_output(folder.parent))
        )

    return [
        path for path in paths if not is_output(path.parent if chosen else path.resolve().parent)
    ]


def find_cases(folder: Path, even_in_results: bool = False) -> list[Path]:
    """The images in a folder and below it."""
    found = without_outputs(find_images(folder), folder if even_in_results else None)
    start = len(folder.as_posix())
    return sorted(found, key=lambda path: natural_order(path.as_posix()[start:]))


def natural_order(name: str) -> list[list[str | int]]:
    """A person's order, in which 2 comes before 10."""
    pieces = [re.split(r"([0-9]+)", part.casefold()) for part in name.split("/")]
    return [[int(piece) if n % 2 else piece for n, piece in enumerate(p)] for p in pieces]
