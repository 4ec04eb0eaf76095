"""Figures are the same whichever process draws them."""

import os
import subprocess
import sys
import time

import psutil
import pytest

from gpubench.report.painters import Painters


def loaded(threads):
    painters = Painters(threads)
    painters.start()
    for loading in painters._loading:
        loading.result()
    return painters


def test_the_work_is_shared_and_comes_back_in_order():
    with loaded(2) as painters:
        made = painters.map(lambda item: (time.sleep(0.1), item, os.getpid())[1:], range(6))
    items, processes = zip(*made, strict=True)
    assert items == tuple(range(6))
    assert len(set(processes)) == 2
    assert [pid for pid in processes if psutil.pid_exists(pid)] == [pid for pid in processes if pid == os.getpid()]


def test_a_painters_error_reaches_the_caller():
    here = os.getpid()
    with loaded(2) as painters, pytest.raises(ZeroDivisionError):
        painters.map(lambda _: (time.sleep(0.1), 1 / (os.getpid() == here)), range(6))


def test_one_thread_starts_no_process():
    with loaded(1) as painters:
        assert painters.map(lambda _: os.getpid(), range(3)) == [os.getpid()] * 3


def test_painters_end_with_a_run_that_is_killed():
    script = "from gpubench.report.painters import Painters; import os; (own := Painters(2)).start()\n"
    script += "print(own._pool.submit(os.getpid).result(), flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        painter = psutil.Process(int(run.stdout.readline()))
        run.kill()
        run.communicate(timeout=60)  # its output stays open for as long as a painter lives
    assert not painter.is_running() or painter.status() == psutil.STATUS_ZOMBIE
