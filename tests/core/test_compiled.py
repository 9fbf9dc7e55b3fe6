from numba.core.caching import CacheImpl

from core.compiled import kernel


def test_a_kernel_runs_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_LOCATOR_CLASSES", "")
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    double = kernel(lambda x: 2 * x)
    assert double(21) == 42
    assert double.stats.cache_path is None
