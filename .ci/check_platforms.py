"""Dry runs of the README's install, for every platform and every Python that is claimed."""

import os
import re
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

PROJECT = Path(__file__).parents[1] / "pyproject.toml"
INTEL_MAC = "x86_64-apple-darwin"
PLATFORMS = (
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_39",
    "x86_64-pc-windows-msvc",
    "aarch64-apple-darwin",
    INTEL_MAC,
)


def resolve(python: str, platform: str, *options: str) -> set[str]:
    command = [sys.executable, "-m", "uv", "pip", "compile", str(PROJECT), *options]
    command += ["--python-version", python, "--python-platform", platform]
    command += ["--quiet", "--no-header", "--no-annotate", "--system-certs"]
    environment = {**os.environ, "MACOSX_DEPLOYMENT_TARGET": "13.0"}
    return set(subprocess.check_output(command, env=environment, text=True).splitlines())


def wheels(python: str, platform: str, *options: str) -> set[str]:
    """What pip would install. It takes the newest release, even if it has to compile that."""
    chosen = resolve(python, platform, *options)
    compiled = chosen - resolve(python, platform, *{*options, "--offline"}, "--only-binary=:all:")
    assert not compiled, f"Python {python} on {platform} has no wheels for {compiled}"
    return chosen


def check(python: str, platform: str) -> None:
    """Only the first dry run asks the registry, which is what takes time."""
    can_train = platform != INTEL_MAC or python in ("3.11", "3.12")
    if can_train:
        assert any(name.startswith("torch==") for name in wheels(python, platform, "--extra=train"))
    names = wheels(python, platform, *(["--offline"] if can_train else []))
    large = [name for name in names if re.search("torch|nvidia|cuda", name)]
    assert not large, f"Python {python} on {platform} would install {large}"


classifiers = tomllib.loads(PROJECT.read_text(encoding="utf-8"))["project"]["classifiers"]
pythons = re.findall(r"Python :: (3\.\d+)", " ".join(classifiers))
with ThreadPoolExecutor(len(PLATFORMS)) as pool:
    list(pool.map(lambda pair: check(*pair), product(pythons, PLATFORMS)))
print(f"It resolves for Python {', '.join(pythons)} on {len(PLATFORMS)} platforms, with no CUDA.")
