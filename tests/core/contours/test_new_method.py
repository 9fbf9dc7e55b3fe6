"""The contour method in the architecture page is one file and one row, and then works."""

import re

import numpy as np

import core
from core.contours.methods import METHODS
from core.segmentation.plan import SegmentationPlan
from core.solving.catalogue import Method
from tests.conftest import ROOT
from tests.support.solver_checks import check_solver


def test_it_outlines_two_objects_in_colour_and_rewinds(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    (code,) = [b for b in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "Flood" in b]
    (tmp_path / "flood.py").write_text(code, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(METHODS, "flood", Method("Flood", "Grows.", "flood:Flood"))
    squares = np.tile(np.pad(np.ones((20, 20)), 10), 2)
    image = core.Image(np.dstack([squares] * 3), channels=True)
    seeds = [{"kind": "click", "points": [[20, 40 * n - 20]], "label": n} for n in (1, 2)]
    result = core.segment(image, seeds, "flood")
    np.testing.assert_array_equal(result.labels, squares * np.repeat([1, 2], 40))
    assert result.stop_reason.startswith("converged")
    plan = SegmentationPlan("flood").with_seeds(seeds, image)
    check_solver(lambda: plan.solver(image), [image.pixels], {}, {"threshold": 0.6})
