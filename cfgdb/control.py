"""How long-running work reports its progress and learns that it should stop."""

import numpy as np

from cfgdb.errors import Code, Error
from cfgdb.results import Progress


class Control:
    """One statement's progress callback and cancel flag. Compiled kernels poll the flag."""

    def __init__(self, progress: Progress | None = None) -> None:
        self._progress = progress
        self._reason: tuple[Code, str] | None = None
        self.flag = np.zeros(1, np.bool_)
        self.reached: tuple[str | None, int, int | None] = (None, 0, None)
        """The last report."""

    def cancel(
        self, code: Code = "cancelled", message: str = "The statement was cancelled."
    ) -> None:
        """Any thread may call this. The first reason given is the one that `check` raises."""
        self._reason = self._reason or (code, message)
        self.flag[0] = True

    def check(self) -> None:
        if self._reason:
            raise Error(*self._reason)

    def report(self, stage: str, done: int, total: int | None) -> None:
        self.check()
        self.reached = stage, done, total
        if self._progress:
            self._progress(stage, done, total)
