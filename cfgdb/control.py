"""How long-running work reports its progress and learns that it should stop."""

import numpy as np

from cfgdb.errors import Error
from cfgdb.results import Progress


class Control:
    """One statement's progress callback and cancel flag. Compiled kernels poll the flag."""

    def __init__(self, progress: Progress | None = None) -> None:
        self._progress = progress
        self.flag = np.zeros(1, np.bool_)

    def cancel(self) -> None:
        self.flag[0] = True

    def check(self) -> None:
        if self.flag[0]:
            raise Error("cancelled", "The statement was cancelled.")

    def report(self, stage: str, done: int, total: int | None) -> None:
        self.check()
        if self._progress:
            self._progress(stage, done, total)
