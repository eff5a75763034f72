"""Keeping a library's small operations on the calling thread."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def one_thread(
    get_threads: Callable[[], int], set_threads: Callable[[int], None]
) -> Iterator[None]:
    """Statements already run side by side, and OpenMP teams that spin for busy cores stall them.

    The count is put back, because an embedded database shares torch and faiss with its user.
    """
    before = get_threads()
    set_threads(1)
    try:
        yield
    finally:
        set_threads(before)
