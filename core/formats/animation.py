"""Pictures of a run as an animated GIF or WebP."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from core.errors import Progress
from core.formats.files import replacing

_FRAME_MS, _MAX_FRAME_MS, _LAST_FRAME_MS = 70, 500, 1500


def save_animation(
    path: Path, frames: Sequence[tuple[int, np.ndarray]], progress: Progress
) -> None:
    """Each frame is a step's number and an RGB picture. The number is written under it."""
    height, width = frames[0][1].shape[:2]
    letters, paper = max(width // 70, 11), tuple(frames[0][1][0, 0].tolist())
    kind, pages = "GIF" if path.suffix.lower() == ".gif" else "WEBP", []
    for done, (step, pixels) in enumerate(frames):
        progress(done / len(frames))
        page = Image.new("RGB", (width, height + 2 * letters), paper)
        page.paste(Image.fromarray(pixels).resize((width, height)))
        ink = "black" if sum(paper) > 384 else "white"
        place = (letters // 2, height + letters // 4)
        ImageDraw.Draw(page).text(place, f"step {step:,}", ink, font_size=letters)
        pages.append(page.quantize(method=Image.Quantize.MAXCOVERAGE) if kind == "GIF" else page)
    pause = min(max(3000 // len(pages), _FRAME_MS), _MAX_FRAME_MS)
    times = [*[pause] * (len(pages) - 1), _LAST_FRAME_MS] if pages[1:] else _LAST_FRAME_MS
    with replacing(path) as scratch:
        pages[0].save(
            scratch,
            kind,
            save_all=True,
            append_images=pages[1:],
            duration=times,
            loop=0,
            quality=90,
        )
