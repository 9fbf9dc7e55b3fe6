"""From finished cases to a segmenter."""

import sysconfig
from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from pathlib import Path
from time import perf_counter
from typing import Any

from core.document.label_table import IGNORE, LabelTable
from core.errors import InputError, Progress, no_progress, share_of
from core.networks.pretrained import pretrained_weights
from core.segmentation.segmenter.dataset import Dataset
from core.segmentation.segmenter.model import Segmenter
from core.segmentation.segmenter.parameters import PARAMETERS
from core.segmentation.segmenter.training import SegmenterTraining
from core.solving.parameters import resolve
from core.solving.run import Run


def train_segmenter(
    cases: Iterable[Any],
    *,
    start: Segmenter | None = None,
    instances: bool | None = None,
    names: LabelTable | Mapping[int, str] | None = None,
    device: str = "cpu",
    pretrained: bool = True,
    progress: Progress = no_progress,
    **parameters: Any,
) -> Segmenter:
    """Train on (image, labels) pairs, for `seconds` or for `steps`.

    `cases` is read once, so a generator keeps a large study out of memory. `start` is a segmenter
    to go on from. With `instances`, the labels' numbers only count objects of one kind. Pictures
    start from `pretrained` features, if `get_pretrained` has fetched them.
    """
    began = perf_counter()
    settings = resolve(PARAMETERS, {n: v for n, v in parameters.items() if v is not None})
    options = (start, instances, names, device)
    solver = prepare_training(cases, *options, share_of(progress, 0, 20), False, pretrained)
    # Reading counts towards the time, but a slow disk does not eat the training.
    settings["seconds"] -= min(
        perf_counter() - began, settings["seconds"] / 4, settings["seconds"] - 0.1
    )
    run = Run(solver, settings)
    while not run.finished:
        run.advance()
        progress(min(0.05 + 0.95 * solver.progress(run.state, run.settings), 1))
    return solver.result(run)


def prepare_training(
    cases: Iterable[Any],
    start: Segmenter | None = None,
    instances: bool | None = None,
    names: LabelTable | Mapping[int, str] | None = None,
    device: str = "cpu",
    progress: Progress = no_progress,
    watch: bool = True,
    pretrained: bool = True,
) -> SegmenterTraining:
    """The solver, for a run that the caller drives."""
    if obstacle := obstacle_to_training():
        raise InputError(obstacle)
    if start is not None and not isinstance(start, Segmenter):
        raise InputError("start must be a segmenter, such as core.open_segmenter(path) gives.")
    if instances is None:
        instances = start is not None and start.instances
    table = names if isinstance(names, LabelTable) else LabelTable.of(names or {})
    table = start.table if start is not None and not names else table
    ignored = 0 if instances else table.number_of(IGNORE)
    weights = pretrained_weights() if pretrained else None
    dataset = Dataset.read(cases, bool(instances), start, progress, ignored, weights)
    return SegmenterTraining(dataset, table, device, watch)


def obstacle_to_training() -> str:
    if find_spec("torch") is None:
        pip = Path(sysconfig.get_path("scripts"), "pip")
        return f'Training needs PyTorch. In ContourLab\'s folder, run: {pip} install ".[train]"'
    return ""
