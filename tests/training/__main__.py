"""Train a shipped network: python -m tests.training finder --out finder.npz

To ship the result, copy it to resources/weights.
"""

import argparse
from pathlib import Path

import torch

from tests.training.auto import train_auto
from tests.training.finder import train_finder
from tests.training.volume import train_volume

STEPS = {"auto2d": 2500, "slices": 7500, "auto3d": 28_000, "finder": 11_000}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("network", choices=STEPS)
parser.add_argument("--out", type=Path, required=True, help="the .npz file to write")
parser.add_argument("--steps", type=int, help="by default, those of the shipped weights")
parser.add_argument("--anatomy", type=Path, help="for all but the finder: a folder for each source")
parser.add_argument("--start", type=Path, help="for all but the finder: weights to go on from")
given = parser.parse_args()
if given.network != "finder" and given.anatomy is None:
    parser.error(f"{given.network} needs --anatomy")
torch.set_num_threads(1)
torch.set_flush_denormal(True)
torch.manual_seed(0)
steps = given.steps or STEPS[given.network]
if given.network == "finder":
    train_finder(steps, given.out)
elif given.network == "auto3d":
    train_volume(given.anatomy, steps, given.out, given.start)
else:
    train_auto(given.network, given.anatomy, steps, given.out, given.start)
