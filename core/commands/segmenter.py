"""The commands that train a segmenter on a study, and outline an image with it."""

import warnings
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
    tip = "whether to learn from masks that nobody has marked as done (default: true)"
    add("--unreviewed", choices=("true", "false"), help=tip)
    tip = "whether pictures start from the features that get-pretrained fetches (default: true)"
    add("--pretrained", choices=("true", "false"), help=tip)
    add("--device", default="cpu", help="where PyTorch trains, such as cuda (default: cpu)")


def train_segmenter(given: Namespace) -> None:
    """Learn from a study's finished cases to outline the others."""
    from tqdm import tqdm

    chosen = {name: getattr(given, name) for name in ("instances", "unreviewed", "pretrained")}
    look = "Training {percentage:3.0f}% |{bar}| {elapsed}"
    with (
        tqdm(total=1.0, bar_format=look, leave=False, delay=1, mininterval=0.5) as bar,
        warnings.catch_warnings(record=True) as cautions,
    ):
        segmenter = core.train_segmenter(
            core.open_study(given.study),
            start=given.start and core.open_segmenter(given.start),
            device=given.device,
            progress=lambda fraction: bar.update(fraction - bar.n),
            **{name: word == "true" for name, word in chosen.items() if word},
            **{parameter.name: getattr(given, parameter.name) for parameter in PARAMETERS},
        )
    segmenter.save(given.out)
    lines = [segmenter.report(), *(str(each.message) for each in cautions)]
    print(*lines, f"Saved the segmenter to {given.out}.", sep="\n")


def declare_get_pretrained(parser: ArgumentParser) -> None:
    tip = "a folder that holds its model.safetensors, in place of the download"
    parser.add_argument("--folder", type=Path, help=tip)


def get_pretrained(given: Namespace) -> None:
    """Download DINOv2-small from huggingface.co, for segmenters of pictures to start from."""
    print(f"The pretrained features are in {core.get_pretrained(given.folder)}.")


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
