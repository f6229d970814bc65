"""Running local searches on other threads before their turn, without changing any result.

Most restarts depend on nothing but their turn's number. Threads can run those early, and the search
still takes their results in order, and is charged for each only then. Whatever it no longer needs
is stopped and thrown away. So the number of threads changes only the time.

The calling thread scores every result, which is about half of the work. So it counts as one of the
threads, and runs a local search only when it would otherwise wait for one.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from askfit.search.multivariate.local_search import LocalSearch

# So many turns are started early, and so many more for each thread. They keep the other threads
# busy while the calling one tries its direct methods.
EARLY_TURNS, TURNS_PER_THREAD = 10, 2


class Lookahead:
    """A context in which the local searches of later turns are under way."""

    def __init__(self, set_up: Callable[[int], LocalSearch | None], threads: int) -> None:
        """`set_up` returns the search of a turn, or None if that turn's cannot be run early."""
        self._set_up, self._depth = set_up, EARLY_TURNS + TURNS_PER_THREAD * threads
        self._executor = ThreadPoolExecutor(threads - 1) if threads > 1 else None
        self._started: dict[int, tuple[LocalSearch, Future[None]]] = {}
        self._next_turn = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_before(self._next_turn)
        if self._executor:
            self._executor.shutdown()

    def advance(self, turn: int) -> None:
        """Stop the searches of earlier turns, and start those of this turn and the next few."""
        self._stop_before(turn)
        if self._executor:
            for later in range(max(turn, self._next_turn), turn + self._depth):
                if search := self._set_up(later):
                    self._started[later] = search, self._executor.submit(search.run)
                self._next_turn = later + 1

    def result(self, turn: int) -> LocalSearch | None:
        """Return the finished search of this turn, if `set_up` has one."""
        if turn not in self._started:
            if search := self._set_up(turn):
                search.run()
            return search
        self._stop_before(turn)
        for later, (search, future) in self._started.items():
            if not self._started[turn][1].done() and future.cancel():
                self._started[later] = search, _run_here(search)
        search, future = self._started[turn]
        future.result()
        return search

    def _stop_before(self, turn: int) -> None:
        for earlier in [started for started in self._started if started < turn]:
            search, future = self._started.pop(earlier)
            future.cancel()
            search.limit(budget=0, patience=0)


def _run_here(search: LocalSearch) -> Future[None]:
    """Run a search on this thread. As on another, an error is raised only if its turn comes."""
    future = Future[None]()
    try:
        search.run()
        future.set_result(None)
    except Exception as error:
        future.set_exception(error)
    return future
