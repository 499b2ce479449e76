"""Hold BLAS to one thread while a study computes.

With more, it rounds differently from one machine and one number of workers to the next, and its
idle threads spin and starve an OpenCL CPU device.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_LOCK = threading.Lock()
_LIMIT = ExitStack()
_users = 0


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """The limit is the whole process's, so it lasts until the last of a worker's jobs leaves."""
    global _users
    with _LOCK:
        if not _users:
            _LIMIT.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _LOCK:
            _users -= 1
            if not _users:
                _LIMIT.close()
