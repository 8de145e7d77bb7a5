import io
import threading
import time
from functools import partial

import pytest
from threadpoolctl import threadpool_info

from lowdim.core import progress
from lowdim.core.threads import in_order, standing_threads, using_threads


def test_one_job_means_one_thread():
    with using_threads(1):
        assert set(in_order(lambda _: threading.get_ident(), range(9))) == {threading.get_ident()}


def test_an_interruption_stops_the_work_and_restores_blas():
    before, done = threadpool_info(), []

    def work(item):
        done.append(item)
        if item == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(in_order(work, range(10_000)))
    assert len(done) < 500 and threadpool_info() == before


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(monkeypatch, terminal):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    for _ in progress.progress(range(3), "Working", 3):
        time.sleep(0.01)
    assert ("Working" in screen.getvalue()) == terminal


@pytest.mark.parametrize("threads", [1, 2])
def test_standing_threads_do_every_job_once_in_every_round(threads):
    done = []
    with using_threads(threads), standing_threads() as run:
        answers = [run([partial(done.append, job) for job in range(9)], lambda: "mine") for _ in range(50)]
    assert answers == ["mine"] * 50 and sorted(done) == sorted(list(range(9)) * 50)
