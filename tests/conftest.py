import gc
import os
import re
from pathlib import Path

import pytest
from hypothesis import settings

from gui.shell.system import load_qt, obstacle_to_a_window

ROOT = Path(__file__).parent.parent

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# Tests run side by side, so each process keeps to one core.
for library in ("OMP", "OPENBLAS", "MKL"):
    os.environ.setdefault(f"{library}_NUM_THREADS", "1")
# For the processes that this one starts: glibc keeps freed arrays' pages, and Python its bytecode.
os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(2**25))
os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(2**28))
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# Only the tests that ask for the pretrained features find them.
HUB_CACHE = os.environ.setdefault("USERS_HUB_CACHE", os.environ.get("HF_HUB_CACHE", ""))
os.environ["HF_HUB_CACHE"] = str(ROOT / "tests" / "no-hub-cache")
os.environ["HF_HUB_OFFLINE"] = "1"  # whatever a random walk answers
os.environ["PYTEST_QT_API"] = "pyside6"
pytest_plugins = [] if obstacle_to_a_window() else ["pytestqt.plugin"]
if pytest_plugins:
    load_qt()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """The window's tests often wait for a timer, and one more worker takes up that time."""
    return (os.cpu_count() or 1) + 1


def pytest_collection_finish():
    gc.freeze()  # or each collection of garbage would walk through all the libraries


def pytest_sessionstart(session):
    """Numba's cache misses an edit to a kernel that another file calls, so drop such entries."""
    if hasattr(session.config, "workerinput"):
        return  # the process that started this one has done it
    sources = {path: path.read_text(encoding="utf-8") for path in (ROOT / "core").rglob("*.py")}
    compiled = {path for path, text in sources.items() if "from core.compiled" in text}
    for path in compiled:
        modules = re.findall(r"^from (core[\w.]*) import", sources[path], re.MULTILINE)
        called = compiled & {ROOT / (module.replace(".", "/") + ".py") for module in modules}
        edited = max((module.stat().st_mtime for module in called), default=0)
        for entry in (path.parent / "__pycache__").glob(f"{path.stem}.*.nbi"):
            if entry.stat().st_mtime < edited:
                entry.unlink(missing_ok=True)


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the evaluation data is not beside the checkout")
    return folder


@pytest.fixture(scope="session")
def pretrained_folder():
    from huggingface_hub import constants, try_to_load_from_cache

    from core.networks.pretrained import FILE, MODEL

    found = try_to_load_from_cache(MODEL, FILE, HUB_CACHE or constants.default_cache_path)
    if not isinstance(found, str):
        pytest.skip("DINOv2 has not been downloaded: run `contourlab get-pretrained`")
    return Path(found).parent


@pytest.fixture(autouse=True)
def private_user_folder(tmp_path_factory, monkeypatch):
    """Keep settings, logs and autosaves away from the user's own."""
    monkeypatch.setenv("CONTOURLAB_HOME", str(tmp_path_factory.mktemp("home")))


def pytest_ignore_collect(collection_path):
    return True if collection_path == ROOT / "tests" / "gui" and not pytest_plugins else None


def pytest_terminal_summary(terminalreporter):
    if not pytest_plugins:
        terminalreporter.line(f"The window's tests were left out. {obstacle_to_a_window()}")
