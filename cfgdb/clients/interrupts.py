"""Lets Ctrl-C stop a compiled kernel.

Python handles a signal only when the main thread next runs Python code, which a kernel may put off
for minutes. But it writes the signal's number to the wakeup socket at once. A thread that reads it
there cancels the statement, the kernel returns, and KeyboardInterrupt is raised as usual.
"""

import os
import selectors
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TypeVar

from cfgdb.control import Control

_Result = TypeVar("_Result")


def interruptibly(work: Callable[[], _Result], control: Control) -> _Result:
    if threading.current_thread() is not threading.main_thread():
        return work()
    try:
        return _listener(os.getpid()).run(work, control)
    except SystemError as fault:
        # The handler may run while numba builds a kernel's result, and numba wraps what it raises.
        cause: BaseException | None = fault
        while isinstance(cause, SystemError):
            cause = cause.__cause__
        if isinstance(cause, KeyboardInterrupt):
            raise cause from None
        raise


class _Listener:
    def __init__(self) -> None:
        self._signals, self._wakeup = socket.socketpair()
        self._signals.setblocking(False)
        self._wakeup.setblocking(False)
        self._lock = threading.Lock()
        self._control: Control | None = None
        threading.Thread(target=self._listen, name="cfgdb-interrupts", daemon=True).start()

    def run(self, work: Callable[[], _Result], control: Control) -> _Result:
        theirs = signal.set_wakeup_fd(self._wakeup.fileno())
        if theirs != -1:
            # An event loop, or an outer statement, is counting on these signals.
            signal.set_wakeup_fd(theirs)
            return work()
        try:
            self._control = control
            return work()
        except BaseException:
            self._take_signals()  # Or this Ctrl-C might be heard late, and stop the next statement.
            raise
        finally:
            signal.set_wakeup_fd(-1)
            self._control = None

    def _listen(self) -> None:
        selector = selectors.DefaultSelector()
        selector.register(self._signals, selectors.EVENT_READ)
        while True:
            selector.select()
            self._take_signals()

    def _take_signals(self) -> None:
        with self._lock, suppress(BlockingIOError):
            interrupted = signal.SIGINT in self._signals.recv(4096)
            # A program with a handler of its own may mean to carry on.
            raises = signal.getsignal(signal.SIGINT) is signal.default_int_handler
            if interrupted and raises and (control := self._control):
                control.cancel()


@cache
def _listener(process: int) -> _Listener:
    """A forked process inherits the sockets, but not the thread."""
    return _Listener()
