"""Limits on BLAS's threads, which overlapping fits share and the last one gives back.

Some libraries keep one count for the process (the OpenBLAS in NumPy's and SciPy's wheels), and some
keep one for each thread (MKL and OpenBLAS on OpenMP, as threadpoolctl sets them from 3.7 on).
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from inspect import signature
from typing import Any

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController


def _counts_by_thread(library: Any) -> bool:
    if library.internal_api == "openblas" and library.threading_layer != "openmp":
        return False  # known without a trial, which would start threads
    if "debugging_info" not in signature(library.info).parameters:
        return False
    return bool(library.info(debugging_info=True)["thread_limit_scope"] == "current_thread")


@cache
def _libraries() -> tuple[list[Any], list[Any]]:
    """Those with a count for the process, and those with a count for each thread."""
    found = ThreadpoolController().select(user_api="blas").lib_controllers
    by_thread = [library for library in found if _counts_by_thread(library)]
    return [library for library in found if library not in by_thread], by_thread


def _set_count(library: Any, threads: int) -> None:
    """From threadpoolctl 3.8 on, the first thread to set OpenBLAS's count owns it, and others are ignored.

    Fits begin and end on any thread, so we take it over for the one call and leave it without an owner.
    """
    disown = getattr(library, "clear_controlling_thread", lambda force: None)
    disown(force=True)
    library.set_num_threads(threads)
    disown(force=True)


class _Limit:
    """The smallest count that any holder asks for, and never more than the user's own."""

    def __init__(self, libraries: list[Any]) -> None:
        self._libraries = libraries
        self._holders: list[tuple[int, int]] = []  # the count asked for, and the thread that asks
        self._original: list[int] = []
        self._current: list[int] = []

    def hold(self, holder: tuple[int, int]) -> None:
        if not self._holders:
            self._original = [library.num_threads or 1 for library in self._libraries]
            self._current = self._original.copy()
        self._holders.append(holder)
        self._apply()

    def release(self, holder: tuple[int, int]) -> None:
        self._holders.remove(holder)
        self._apply()

    def release_other_threads(self) -> None:
        for holder in [holder for holder in self._holders if holder[1] != threading.get_ident()]:
            self.release(holder)

    def _apply(self) -> None:
        for at, original in enumerate(self._original):
            count = min(original, min(self._holders)[0]) if self._holders else original
            if count != self._current[at]:
                self._current[at] = count
                _set_count(self._libraries[at], count)


_lock = threading.RLock()  # a dropped generator may release its limit at any point
_this_thread = threading.local()


@cache
def _process_limit() -> _Limit:
    return _Limit(_libraries()[0])


def _limits() -> list[_Limit]:
    """The limits that bear on the calling thread."""
    if not hasattr(_this_thread, "limits"):
        by_thread = _libraries()[1]
        _this_thread.limits = [_process_limit(), _Limit(by_thread)] if by_thread else [_process_limit()]
    return _this_thread.limits


@contextmanager
def blas_threads(threads: int) -> Iterator[None]:
    """At most `threads` for each BLAS call."""
    holder = (threads, threading.get_ident())
    with _lock:
        limits = _limits()
        for limit in limits:
            limit.hold(holder)
    try:
        yield
    finally:
        with _lock:
            for limit in limits:
                limit.release(holder)


def limit_pool_thread() -> None:
    """One BLAS thread for a thread of our own, which inherits no count and takes this one with it."""
    for library in _libraries()[1]:
        library.set_num_threads(1)


def _after_fork() -> None:
    """The child has only the thread that forked, so no other will give back what it held."""
    _lock.release()
    if _process_limit.cache_info().currsize:
        _process_limit().release_other_threads()


if hasattr(os, "register_at_fork"):  # Windows does not fork
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_after_fork)
