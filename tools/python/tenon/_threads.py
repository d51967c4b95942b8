"""Long calls run on a thread of their own, since Python handles Ctrl-C only between bytecodes."""

import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, Optional, TypeVar

from ._library import lib

T = TypeVar("T")
_SECONDS_TO_STOP = 1.0


class Worker:
    """Runs one job, while the calling thread waits and does what the job asks of it."""

    def __init__(self) -> None:
        self._requests: SimpleQueue[Optional[Callable[[], Any]]] = SimpleQueue()
        self._replies: SimpleQueue[Any] = SimpleQueue()

    def ask(self, function: Callable[[], T]) -> Optional[T]:
        """For the job: runs the user's code on the user's thread, whose state it may rely on, as
        under `torch.no_grad()`. None if that thread has left with an exception."""
        self._requests.put(function)
        reply: Optional[T] = self._replies.get()
        if reply is None:
            self._replies.put(None)
        return reply

    def tell(self, function: Callable[[], object]) -> None:
        """The same without waiting, for a job that never asks."""
        self._requests.put(function)

    def run(self, job: Callable[[], T], interrupt: Callable[[], None] = lambda: None) -> T:
        """Gives what `job` does. An exception in this thread calls `interrupt`."""
        results: list[T] = []
        errors: list[BaseException] = []

        def work() -> None:
            try:
                lib.tn_python_use_c_locale()
                results.append(job())
            except BaseException as error:
                errors.append(error)
            self._requests.put(None)

        thread = threading.Thread(target=work, name="tenon")
        try:
            thread.start()
            while request := self._requests.get():
                self._replies.put(request())
        except BaseException:
            interrupt()
            self._replies.put(None)
            if thread.is_alive():
                thread.join(_SECONDS_TO_STOP)  # A long kernel ends in the background.
            raise
        thread.join()
        if errors:
            raise errors.pop()
        return results[0]
