"""What import-linter's contracts do not say: no mutual imports, and no need of PyTorch."""

import subprocess
import sys

import grimp

from tests.conftest import ROOT

# The public `save` methods reach their formats only when called.
SAVERS = {
    ("core.learning.model", "core.formats.native.model"),
    ("core.segmentation.segmenter.model", "core.formats.native.segmenter"),
}


def test_no_two_files_import_each_other():
    graph = grimp.build_graph("core", "gui", cache_dir=None)
    imports = {(a, b) for a in graph.modules for b in graph.find_modules_directly_imported_by(a)}
    assert len(imports) > 500
    imports -= SAVERS
    assert not {(a, b) for a, b in imports if a < b and (b, a) in imports}


def test_the_window_and_the_trainer_load_without_pytorch():
    script = (
        "import sys; sys.modules['torch'] = None\n"
        "import core.sessions.study_segmenter, gui.train.workspace\n"
        "from core.segmentation.segmenter.train import obstacle_to_training\n"
        "print(obstacle_to_training())"
    )
    ended = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert 'pip install ".[train]"' in ended.stdout, ended.stderr
