"""What import-linter's contracts do not say: that no two files import each other."""

import grimp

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
