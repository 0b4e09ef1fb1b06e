"""Holding BLAS to one thread. The setting belongs to the process, so threads must share it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from threading import Lock

from threadpoolctl import ThreadpoolController


class _SharedLimit:
    """A limit that the first thread to enter sets, and the last to leave lifts.

    With a limit of its own, a thread that entered second would restore the first one's limit.
    """

    def __init__(self) -> None:
        self.lock = Lock()
        self.n_holders = 0
        self.limit = ExitStack()

    @cached_property
    def controller(self) -> ThreadpoolController:
        return ThreadpoolController().select(user_api="blas")

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self.lock:
            if self.n_holders == 0:
                self.limit.enter_context(self.controller.limit(limits=1))
            self.n_holders += 1
        try:
            yield
        finally:
            with self.lock:
                self.n_holders -= 1
                if self.n_holders == 0:
                    self.limit.close()


one_blas_thread = _SharedLimit()
