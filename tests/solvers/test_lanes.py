"""The logic that a GPU runs: every solver on several lanes, under a race check."""

import inspect
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from gpubench.solvers import forest, lasso, mlp, smo
from gpubench.solvers.cpu import Cpu
from gpubench.solvers.cuda_team import cuda_team, shared_bytes
from gpubench.solvers.kernel import with_globals
from gpubench.solvers.team import ranked
from tests.solvers.lanes import Lanes, RaceError
from tests.support import continuous, flipped, genotypes, problem, solve

GRIDS = {
    "lasso": {"lambda": (0.1, 0.04)},
    "svm-linear": {"C": (0.05, 0.2)},
    "svm-radial": {"C": (1, 4), "relative_gamma": (1,)},
    "knn": {"k": (1, 2, 5)},
    "forest": {"trees": (10,), "mtry": (1, 4)},
    "tree": {"min_leaf": (1, 3)},
    "naive-bayes": {},
    "mlp": {"hidden": (3,), "steps": (4,)},
    "one-class": {"nu": (0.3,)},
}


def small(algorithm, kind, **options):
    values, labels = genotypes(36, 7, carriers=0.4) if kind == "calls" else continuous(36, 5)
    return problem(algorithm, values, flipped(labels, 0.1), **GRIDS[algorithm], **options)


@pytest.mark.parametrize("kind", ["calls", "continuous"])
@pytest.mark.parametrize("algorithm", GRIDS)
def test_several_lanes_do_not_race_and_agree_with_one(algorithm, kind):
    problems = small(algorithm, kind), small(algorithm, kind, seed=1, test_rows=5, balanced=algorithm != "knn")
    for several, one in zip(solve(algorithm, *problems, device=Lanes()), solve(algorithm, *problems), strict=True):
        assert several.converged.all()
        exact = algorithm in ("knn", "forest", "tree")
        np.testing.assert_allclose(several.values, one.values, atol=0 if exact else 5e-3)


def test_lanes_close_up_ranks_that_span_many_words():
    values, labels = continuous(420, 2)
    fold = problem("forest", values.round(2), flipped(labels, 0.1), test_rows=4, trees=(2,), mtry=(1,))
    assert np.array_equal(solve("forest", fold, device=Lanes()).values, solve("forest", fold).values)


def test_lanes_share_a_full_cache_of_kernel_rows(monkeypatch):
    monkeypatch.setattr("gpubench.solvers.gram.CACHE_SHARE", 0)
    several, one = (solve("one-class", small("one-class", "continuous"), device=device) for device in (Lanes(), Cpu()))
    np.testing.assert_allclose(several.values, one.values, atol=5e-3)


def test_smo_finishes_an_admm_start_on_several_lanes(monkeypatch):
    expected = solve("svm-linear", small("svm-linear", "calls"))
    monkeypatch.setattr(Cpu, "smo_patience", 0)
    found = solve("svm-linear", small("svm-linear", "calls"), device=Lanes())
    np.testing.assert_allclose(found.values, expected.values, atol=0.01)


@pytest.mark.parametrize(
    ("algorithm", "function"),
    [
        ("lasso", lasso.coast),
        ("svm-linear", smo.move_pair),
        ("forest", forest.grow_grove),
        ("tree", forest.grow_tree),
        ("mlp", mlp.update),
    ],
)
def test_the_race_check_notices_a_missing_barrier(algorithm, function):
    lines, first = inspect.getsourcelines(function)
    line = first + max(place for place, text in enumerate(lines) if text.strip() == "sync()")
    with pytest.raises(RaceError):
        solve(algorithm, small(algorithm, "calls"), device=Lanes(skipped_line=(function.__name__, line)))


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


def test_a_cuda_block_takes_each_task_that_is_left_and_its_reductions_spare_the_ticket():
    entry = pytest.importorskip("gpubench.solvers.cuda", exc_type=ImportError)._run_tasks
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
