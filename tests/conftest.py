import gc
import os
import re
import tempfile
from pathlib import Path
from unittest.mock import patch

import pytest
from filelock import FileLock
from hypothesis import settings

from gui.shell.system import load_qt, obstacle_to_a_window

ROOT = Path(__file__).parent.parent

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# Tests run side by side, so each process keeps to one core.
for library in ("OMP", "OPENBLAS", "MKL"):
    os.environ.setdefault(f"{library}_NUM_THREADS", "1")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each new process would compile the source
gc.set_threshold(100_000)  # importing makes many objects, and no garbage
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


@pytest.fixture(scope="session", autouse=True)
def compile_in_turn(tmp_path_factory):
    """A worker waits for a kernel that another is compiling, and then finds it in the cache."""
    from numba.core.compiler_lock import global_compiler_lock
    from numba.core.dispatcher import Dispatcher

    folder, compile_now = tmp_path_factory.getbasetemp().parent, Dispatcher.compile

    def compile_or_wait(kernel, signature):
        name = f"{kernel.py_func.__module__}.{kernel.py_func.__name__}"
        if not name.startswith("core."):
            return compile_now(kernel, signature)
        with global_compiler_lock, FileLock(folder / f"{name}.lock", is_singleton=True):
            return compile_now(kernel, signature)

    with patch.object(Dispatcher, "compile", compile_or_wait):
        yield


@pytest.fixture(scope="session")
def homes(tmp_path_factory):
    return tmp_path_factory.mktemp("homes")


@pytest.fixture(autouse=True)
def private_user_folder(homes, monkeypatch):
    """Keep settings, logs and autosaves away from the user's own."""
    monkeypatch.setenv("CONTOURLAB_HOME", tempfile.mkdtemp(dir=homes))


def pytest_ignore_collect(collection_path):
    return True if collection_path == ROOT / "tests" / "gui" and not pytest_plugins else None


def pytest_terminal_summary(terminalreporter):
    if not pytest_plugins:
        terminalreporter.line(f"The window's tests were left out. {obstacle_to_a_window()}")
