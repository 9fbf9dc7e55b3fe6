"""The summary as a picture: a bar for each image, divided by class."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont

from core.document.classes import colours_in_order

if TYPE_CHECKING:
    import pandas as pd

_BAR, _ROW, _MARGIN = 720, 26, 24  # in pixels
_MAX_ROWS = 1536  # the largest plate
_INK, _RULE, _CLASSLESS = "#202020", "#d8d8d8", "#b4bac2"


def summary_png(summary: "pd.DataFrame", classes: Sequence[str]) -> bytes:
    """Shares of the area if there are any, or else of the objects, or else their count.

    The `classes` have the colours that they have in the overlays.
    """
    shown, font = summary.head(_MAX_ROWS), PIL.ImageFont.load_default(15)
    axis, values = _values(shown)
    names = [name if len(name) <= 48 else f"...{name[-45:]}" for name in map(str, shown["image"])]
    left = 2 * _MARGIN + int(max(map(font.getlength, names)))
    top, bottom = 2 * _MARGIN, 2 * _MARGIN + _ROW * len(shown)
    picture = PIL.Image.new("RGB", (left + _BAR + 4 * _MARGIN, bottom + 3 * _MARGIN), "white")
    pen = PIL.ImageDraw.Draw(picture)

    def write(x: float, y: float, text: str, anchor: str) -> None:
        pen.text((x, y), " ".join(text.split()), _INK, font, anchor)

    ticks = _ticks(100 if "%" in axis else values.to_numpy().max())
    for tick in ticks:
        x = left + _BAR * tick / ticks[-1]
        pen.line((x, top, x, bottom + 4), _RULE)
        write(x, bottom + 16, f"{tick:,g}", "mm")
    write(left + _BAR / 2, bottom + 42, axis, "mm")
    known = colours_in_order(classes)
    colours, x = [known.get(title, _CLASSLESS) for title in values.columns], left
    for title, colour in zip(values.columns, colours, strict=True):
        pen.rectangle((x, _MARGIN - 7, x + 14, _MARGIN + 7), colour)
        write(x + 20, _MARGIN, title[:24], "lm")
        x += 40 + int(font.getlength(title[:24]))
    for at, (name, row) in enumerate(zip(names, values.to_numpy(), strict=True)):
        y, edges = top + _ROW * (at + 0.5), left + _BAR * np.cumsum([0, *row]) / ticks[-1]
        write(left - 8, y, name, "rm")
        write(left + _BAR + 8, y, f"n = {shown['objects'].iloc[at]:,}", "lm")
        for start, stop, value, colour in zip(edges, edges[1:], row, colours, strict=False):
            if value:
                pen.rectangle((start, y - 10, stop, y + 10), colour)
            if stop - start > 30:
                write((start + stop) / 2, y, f"{value:,.0f}", "mm")
    content = io.BytesIO()
    picture.save(content, "PNG")
    return content.getvalue()


def _values(summary: "pd.DataFrame") -> tuple[str, "pd.DataFrame"]:
    for prefix, axis in (
        ("area share ", "share of the area (%)"),
        ("share ", "share of the objects (%)"),
    ):
        if titles := [title for title in summary.columns if title.startswith(prefix)]:
            names = {title: title.removeprefix(prefix).removesuffix(" (%)") for title in titles}
            return axis, summary[titles].fillna(0).rename(columns=names)
    return "objects", summary[["objects"]]


def _ticks(highest: float) -> np.ndarray:
    power = 10 ** np.floor(np.log10(max(highest / 5, 1)))
    step = next(power * digit for digit in (1, 2, 5, 10) if 5 * power * digit >= highest)
    return step * np.arange(np.ceil(max(highest, 1) / step) + 1)
