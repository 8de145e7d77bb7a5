import errno
import runpy

import pytest
from numba.core.caching import IndexDataCacheFile


@pytest.fixture
def compile_afresh(tmp_path, monkeypatch):
    """A kernel that adds a constant, as a new process would meet it."""
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    source = tmp_path / "adding.py"

    def load(constant=None):
        if constant is not None:
            source.write_text(
                f"from lowdim.core.compiled import kernel\nadd = kernel(lambda x: x + {constant})"
            )
        return runpy.run_path(str(source), run_name=__name__)["add"]

    return load


def test_a_full_cache_neither_fails_nor_brings_back_old_code(compile_afresh, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    assert compile_afresh(1)(0) == 1
    with monkeypatch.context() as patch:
        patch.setattr(IndexDataCacheFile, "_save_data", full)
        assert compile_afresh(20)(0) == 20
    assert compile_afresh()(0) == 20


def test_a_damaged_cache_is_made_anew(compile_afresh, tmp_path):
    compile_afresh(1)(0)
    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(b"")
    assert compile_afresh()(0) == 1
    again = compile_afresh()
    assert again(0) == 1 and again.stats.cache_hits
