"""A device that runs the solvers' plain source on several Python threads, and reports data races."""

import sys
import threading
from functools import partial

import numpy as np

from gpubench.solvers.backends.cpu import Cpu
from gpubench.solvers.backends.device import no_scratch


class Watched:
    """An array that logs which lane touches which address between two barriers."""

    def __init__(self, array, team):
        self.array, self.team, self.shape = array, team, array.shape
        self.address, self.itemsize = array.ctypes.data, array.itemsize

    def __len__(self):
        return len(self.array)

    def __getitem__(self, index):
        item = self.array[index]
        if isinstance(item, np.ndarray):
            return Watched(item, self.team)
        self.team.touch(self._address_of(index), "read")
        # Numba widens integers in arithmetic, where NumPy's scalars would wrap.
        return int(item) if item.dtype.kind in "iu" and item.dtype != np.uint64 else item

    def __setitem__(self, index, value):
        self.team.touch(self._address_of(index), "write")
        self.array[index] = value

    @staticmethod
    def atomically(combine, watched, index, value):
        watched.team.touch(watched._address_of(index), "atomic")
        with watched.team.lock:
            watched.array[index] = combine(watched.array[index], value)

    def _address_of(self, index):
        index = index if isinstance(index, tuple) else (index,)
        assert min(index) >= 0, "a negative index is a mistake in a solver"
        return self.address + sum(int(i) * stride for i, stride in zip(index, self.array.strides, strict=True))


class Team:
    def __init__(self, size, skipped_line):
        self.size, self.skipped_line = size, skipped_line
        self.me, self.barrier, self.posts = threading.local(), threading.Barrier(size, timeout=30), [None] * size
        self.log, self.races, self.lock = {}, set(), threading.Lock()

    def touch(self, address, kind):
        caller = sys._getframe(2)
        seen = self.log.setdefault((self.me.epoch, address), set())
        seen.add((self.me.lane, kind, caller.f_code.co_name))
        for lane, earlier, function in tuple(seen):
            if lane != self.me.lane and (kind != earlier or kind == "write"):
                self.races.add((function, caller.f_code.co_name))
                self.barrier.abort()

    def gather(self, value, orders_memory=True):
        caller = sys._getframe(2)
        self.posts[self.me.lane] = (caller.f_code.co_name, caller.f_lineno), value
        self.barrier.wait()
        sites, values = zip(*self.posts, strict=True)
        self.barrier.wait()
        assert len(set(sites)) == 1, f"lanes wait at different barriers: {set(sites)}"
        self.me.epoch += orders_memory and sites[0] != self.skipped_line
        return values

    def words(self):
        def sum_before(value):
            values = self.gather(int(value), orders_memory=False)
            return sum(values[: self.me.lane]), sum(values)

        def sum_over_ways(vector):
            sums = np.cumsum(self.gather(vector, orders_memory=False), axis=0).astype("i4")
            return sums[self.me.lane], sums[-1]

        words = {
            "lane": lambda: self.me.lane,
            "lanes": lambda: self.size,
            "mine": lambda count: range(self.me.lane, count, self.size),
            "sync": lambda: self.gather(None),
            "total": lambda value: sum(map(np.float64, self.gather(value))),
            "largest": lambda key: max(map(int, self.gather(key))),
            "count_before": sum_before,
            "sum_before": sum_before,
            "sum_over_ways": sum_over_ways,
            "top": lambda vector: np.max(self.gather(vector, orders_memory=False)),
            "add_to": partial(Watched.atomically, np.add),
            "set_bits": partial(Watched.atomically, np.bitwise_or),
        }
        return {name: staticmethod(word) for name, word in words.items()}

    def watch(self, value):
        if isinstance(value, tuple):
            return getattr(value, "_make", tuple)(map(self.watch, value))
        return Watched(value, self) if isinstance(value, np.ndarray) else value


class RaceError(AssertionError):
    pass


class Lanes(Cpu):
    """All tasks share one slot, as they do in a CUDA block. The barrier at `skipped_line` orders no memory."""

    def __init__(self, size=3, skipped_line=None):
        self.size, self.skipped_line, self.kernels = size, skipped_line, set()

    def launch(self, kernel, tasks, batch, scratch=no_scratch):
        self.kernels.add(kernel.name)
        team, errors = Team(self.size, self.skipped_line), []
        words = team.words()
        solver, arguments = kernel.link(lambda function: function, words), team.watch((batch, work := scratch(1)))

        def lane(number):
            team.me.lane, team.me.epoch = number, 0
            try:
                with np.errstate(all="ignore"):
                    for task in range(tasks):
                        solver(task, 0, *arguments)
                        words["sync"]()
            except Exception as error:
                errors.append(error)
                team.barrier.abort()

        threads = [threading.Thread(target=lane, args=(number,)) for number in range(self.size)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        if team.races:
            raise RaceError(f"lanes race between {sorted(team.races)}")
        if errors:
            raise errors[0]
        return work
