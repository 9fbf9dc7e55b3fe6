"""A run as an animated GIF."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from core.errors import Progress
from core.formats.files import replacing

_FRAME_MS, _LAST_FRAME_MS = 70, 1500


def save_animation(
    path: Path,
    picture: np.ndarray,
    frames: Sequence[tuple[int, list[np.ndarray]]],
    colour: str,
    progress: Progress,
) -> None:
    """Each frame is a step's number, and its lines as (x, y) points over an RGB picture."""
    backdrop = Image.fromarray(picture).quantize(252)
    pages = []
    for done, (step, lines) in enumerate(frames):
        progress(done / len(frames))
        pages.append(backdrop.copy())
        pen = ImageDraw.Draw(pages[-1])
        for line in lines:
            pen.line(line.ravel().tolist(), colour, 2)
        pen.rectangle((0, 0, 110, 22), "black")
        pen.text((6, 3), f"step {step:,}", "white", font_size=14)
    times = [*[_FRAME_MS] * (len(pages) - 1), _LAST_FRAME_MS] if pages[1:] else _LAST_FRAME_MS
    with replacing(path) as scratch:
        pages[0].save(scratch, "GIF", append_images=pages[1:], duration=times, loop=0)
