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
        pages.append(page)
    if kind == "GIF":
        palette = _shared_palette(pages, paper)
        pages = [page.quantize(palette=palette, dither=Image.Dither.NONE) for page in pages]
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


def _shared_palette(pages: Sequence[Image.Image], paper: tuple[int, ...]) -> Image.Image:
    """With a palette for each frame, what stands still would flicker."""
    pixels = np.concatenate([np.asarray(page)[::3, ::3].reshape(-1, 3) for page in pages[::4]])
    shades, counts = np.unique(pixels @ np.array([1 << 16, 1 << 8, 1]), return_counts=True)
    # By the root of its area, so that the paper leaves some of the palette to thin lines.
    weighted = shades.repeat(np.sqrt(counts).astype(int))
    sample = np.stack([weighted >> 16, weighted >> 8, weighted], -1).astype(np.uint8)
    palette = Image.fromarray(sample[None]).quantize(255, Image.Quantize.MEDIANCUT, kmeans=2)
    # Pillow matches colours only roughly, and paper that is nearly white shows on a white slide.
    entries = np.vstack([paper, np.reshape(palette.getpalette() or [], (-1, 3))])
    entries[np.abs(entries - paper).max(axis=1) < 8] = paper
    palette.putpalette(entries.astype(np.uint8).tobytes())
    return palette
