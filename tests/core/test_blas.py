import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import ThreadpoolController

from lowdim.core import blas, threads
from lowdim.core.blas import blas_threads


@pytest.fixture
def counts():
    """Reads the counts of the libraries that we limit, which the user has set to three."""
    shared, by_thread = blas._libraries()
    paths = [library.filepath for library in shared]
    if by_thread or not shared:
        pytest.skip("needs BLAS with one count for the process")
    with ThreadpoolController().select(filepath=paths).limit(limits=3):
        yield lambda: {library.num_threads for library in shared}


def test_the_last_of_overlapping_limits_gives_the_threads_back(counts):
    first, second = blas_threads(1), blas_threads(2)
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        one.submit(first.__enter__).result()
        other.submit(second.__enter__).result()
        assert counts() == {1}
        one.submit(first.__exit__, None, None, None).result()
        assert counts() == {2}
        other.submit(second.__exit__, None, None, None).result()
        assert counts() == {3}


def test_the_users_limit_is_not_raised_and_any_thread_can_set_one_afterwards(counts):
    def limited():
        with ThreadpoolController().limit(limits=2, user_api="blas"):
            return counts()

    with blas_threads(8):
        assert counts() == {3}
        with blas_threads(1):
            assert counts() == {1}
    with ThreadPoolExecutor(1) as other:
        assert other.submit(limited).result() == {2}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_is_free_of_another_threads_limit(counts):
    limit = blas_threads(1)
    with ThreadPoolExecutor(1) as other:
        other.submit(limit.__enter__).result()
        if not (child := os.fork()):
            os._exit(max(counts()))
        other.submit(limit.__exit__, None, None, None).result()
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 3


def test_a_count_for_each_thread_is_set_on_each_thread(monkeypatch):
    class LikeMkl(threading.local):
        num_threads = 4

        def set_num_threads(self, count):
            self.num_threads = count

    library = LikeMkl()
    blas._process_limit()  # from the real libraries
    monkeypatch.setattr(blas, "_libraries", lambda: ([], [library]))
    monkeypatch.setattr(blas, "_this_thread", threading.local())
    monkeypatch.setattr(threads, "thread_count", lambda: 2)
    assert set(threads.in_order(lambda _: library.num_threads, range(9))) == {1}
    first, second = blas_threads(1), blas_threads(2)
    with ThreadPoolExecutor(1) as other:
        first.__enter__()
        other.submit(second.__enter__).result()
        first.__exit__(None, None, None)
        assert (library.num_threads, other.submit(lambda: library.num_threads).result()) == (4, 2)
        other.submit(second.__exit__, None, None, None).result()
        assert other.submit(lambda: library.num_threads).result() == 4
