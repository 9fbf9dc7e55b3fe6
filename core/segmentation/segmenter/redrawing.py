"""A probe finds an object more surely than its edge, so Auto's network draws that again."""

import numpy as np

from core.contours.auto.prompts import Bound, Prompt
from core.contours.auto.proposals import proposer_of
from core.contours.auto.proposer import MAX_LOGIT
from core.contours.solver import ContourProblem
from core.imaging.boxes import Patch, whole
from core.imaging.components import components_at, connected_components
from core.imaging.image import Image
from core.imaging.resampling import SamplingGrid
from core.imaging.sampling import read_mask

_MAX_PIECES = 8  # of one label; any smaller ones stay as they are
_SLACK = 0.12  # of a piece's size, on each side of its box
_SHARE = 0.7  # of the network's answer, against the probe's


def redrawn(logits: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """One label's log odds, once each piece has served as a rough box and as a mask."""
    image = Image(pixels.astype(np.float32), channels=True)
    proposer = proposer_of(ContourProblem(image, ()))
    grid, pieces = SamplingGrid.of(whole(logits.shape)), connected_components(logits > 0)[0]
    largest = 1 + np.argsort(-np.bincount(pieces.ravel())[1:])[:_MAX_PIECES]
    answers = np.where((pieces == 0) | np.isin(pieces, largest), np.float32(-MAX_LOGIT), logits)
    for piece in (pieces == number for number in largest):
        low, high = grid.extent(piece)
        box = Bound(low - _SLACK * (high - low), high + _SLACK * (high - low), is_rough=True)
        view = proposer.view_of_box(box.low, box.high)
        mask = read_mask(Patch((0, 0), piece), view, grid.shape)
        boxed, masked = (
            proposer.predict(view, prompt, augmentations=2)
            for prompt in (Prompt(1, bound=box), Prompt(1, previous_mask=mask))
        )
        answer = boxed.replaced((boxed.logits + masked.logits) / 2).on(grid)
        is_stray = (answer > 0) & ~components_at(answer > 0, piece)
        np.maximum(answers, np.where(is_stray, -answer, answer), out=answers)
    return logits + _SHARE * (answers - logits)
