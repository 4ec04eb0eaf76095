"""The words of a CUDA team, on Python threads that stand in for a block."""

import threading
from types import SimpleNamespace

import numpy as np
import pytest

from gpubench.solvers.backends.cuda_team import cuda_team, shared_bytes
from gpubench.solvers.backends.kernel import with_globals
from gpubench.solvers.backends.team import ranked


def run_block(size, body):
    """Run `body(words, thread)` on a stand-in for `numba.cuda`, with shuffles, ballots and shared memory."""
    me, posts, shared, results = threading.local(), [None] * size, np.zeros(shared_bytes(size), "u1"), [None] * size
    block, warps = threading.Barrier(size, timeout=30), [threading.Barrier(32, timeout=30) for _ in range(size // 32)]

    def exchange(value):
        posts[me.x] = value
        warps[me.x // 32].wait()
        seen = posts[me.x // 32 * 32 :][:32]
        warps[me.x // 32].wait()
        return seen

    def add(array, place, value):
        array[place] += value
        return array[place] - value

    cuda = SimpleNamespace(
        jit=lambda **_: lambda function: function,
        threadIdx=me,
        syncthreads=block.wait,
        shfl_xor_sync=lambda _, value, step: exchange(value)[(me.x % 32) ^ step],
        shfl_up_sync=lambda _, value, step: exchange(value)[me.x - step if me.x >= step else me.x],
        shfl_sync=lambda _, value, source: exchange(value)[source],
        ballot_sync=lambda _, flag: sum(int(each) << place for place, each in enumerate(exchange(flag))),
        popc=lambda word: int(word).bit_count(),
        atomic=SimpleNamespace(add=add),
        blockIdx=SimpleNamespace(x=0),
        shared=SimpleNamespace(array=lambda length, dtype: shared.view(dtype)),
    )
    words = SimpleNamespace(cuda=cuda, **cuda_team(cuda, size))

    def thread(number):
        me.x = number
        results[number] = body(words, number)

    threads = [threading.Thread(target=thread, args=(number,)) for number in range(size)]
    for each in threads:
        each.start()
    for each in threads:
        each.join()
    return results


@pytest.mark.parametrize("size", [32, 128])
def test_cuda_reductions_keep_float64_and_reach_every_thread(size):
    values = np.random.default_rng(0).integers(-5, 5, size).astype("f4")

    def body(words, lane):
        return words.total(2**30 + float(values[lane])), words.total(1), words.largest(ranked(values[lane], lane))

    expected = (size * 2**30 + float(values.sum()), size, ranked(values.max(), values.argmax()))
    assert run_block(size, body) == [expected] * size


@pytest.mark.parametrize("size", [32, 128])
def test_cuda_sums_four_values_at_once_for_every_thread(size):
    values = np.random.default_rng(0).integers(-99, 99, (size, 4)).astype("f4")
    assert run_block(size, lambda words, lane: words.totals(*values[lane])) == [tuple(values.sum(axis=0))] * size


def test_a_cuda_block_takes_each_task_that_is_left_and_its_reductions_spare_the_ticket():
    entry = pytest.importorskip("gpubench.solvers.backends.cuda", exc_type=ImportError)._run_tasks
    taken = np.array([2])

    def body(words, lane):
        seen = []
        run = with_globals(entry, {"cuda": words.cuda, "solve": lambda task, *_: seen.append(words.total(task))})
        run(5, taken, (), ())
        return seen

    assert run_block(64, body) == [[64 * 2, 64 * 3, 64 * 4]] * 64


def test_cuda_lanes_share_out_a_loop():
    shares = run_block(32, lambda words, lane: list(words.mine(70)))
    assert shares == [list(range(lane, 70, 32)) for lane in range(32)]


def test_cuda_sums_the_values_of_earlier_lanes():
    values = np.random.default_rng(0).integers(2**40, size=32)
    found = run_block(32, lambda words, lane: words.sum_before(values[lane]))
    assert found == [(values[:lane].sum(), values.sum()) for lane in range(32)]


def test_cuda_counts_the_flags_of_earlier_lanes():
    flags = np.append(np.random.default_rng(0).random(31) < 0.5, True)
    found = run_block(32, lambda words, lane: words.count_before(flags[lane]))
    assert found == [(flags[:lane].sum(), flags.sum()) for lane in range(32)]
