"""The commands that train a segmenter on a study, and outline an image with it."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import core
from core.commands import flags
from core.errors import counted
from core.segmentation.segmenter.parameters import PARAMETERS
from core.solving.parameters import Switch


def declare_train_segmenter(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("study", type=Path, metavar="STUDY", help="a folder of cases, with masks or marked as done")
    add("--out", type=Path, required=True, metavar="FILE.segmenter")
    for parameter in PARAMETERS:
        kind = "true|false" if isinstance(parameter, Switch) else "N"
        add(f"--{parameter.name}", metavar=kind, help=parameter.help)
    add("--start", type=Path, metavar="FILE.segmenter", help="a segmenter to go on from")
    tip = "whether the numbers only count objects of one kind (default: from the study)"
    add("--instances", choices=("true", "false"), help=tip)
    add("--device", default="cpu", help="where PyTorch trains, such as cuda (default: cpu)")


def train_segmenter(given: Namespace) -> None:
    """Learn from a study's finished cases to outline the others."""
    from dataclasses import replace

    from tqdm import tqdm

    from core.sessions.study_segmenter import FinishedCases

    study = core.open_study(given.study)
    cases = FinishedCases.of(study)
    if given.instances is not None:
        cases = replace(cases, instances=given.instances == "true", is_binary=False)
    start = given.start and core.open_segmenter(given.start).for_table(study.table)
    look = "Training {percentage:3.0f}% |{bar}| {elapsed}"
    with tqdm(total=1.0, bar_format=look, leave=False, delay=1, mininterval=0.5) as bar:
        segmenter = core.train_segmenter(
            cases,
            start=start,
            instances=cases.instances,
            names=study.table,
            device=given.device,
            progress=lambda fraction: bar.update(fraction - bar.n),
            **{parameter.name: getattr(given, parameter.name) for parameter in PARAMETERS},
        )
    segmenter.save(given.out)
    print(f"{segmenter.report()}\nSaved the segmenter to {given.out}.")


def declare_propose(parser: ArgumentParser) -> None:
    flags.declare_image(parser)
    add = parser.add_argument
    add("--segmenter", type=Path, required=True, metavar="FILE.segmenter")
    add("--out", type=Path, required=True, metavar="LABELS")
    add("--force", action="store_true", help="answer even where the segmenter is in doubt")


def propose(given: Namespace) -> None:
    """Outline an image with a trained segmenter, and no gesture."""
    import numpy as np

    from core.formats.labels import check_export

    segmenter, image = core.open_segmenter(given.segmenter), flags.open_image(given)
    check_export(given.out, image)
    labels, table = segmenter.propose(image, force=given.force), segmenter.table
    core.save_labels(given.out, labels, like=image, names=table.names, colours=table.colours)
    count = int(np.count_nonzero(np.unique(labels)))
    print(f"Saved {counted(count, 'object')} to {given.out}.")
