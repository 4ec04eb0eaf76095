"""Test and time gpubench on this machine's GPU. Each step is a process of its own, and is saved as it is printed."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

HERE = Path(__file__).absolute().parent
PRESETS = [HERE.parent / "gpubench" / "demo" / f"{name}.toml" for name in ("noise", "factorial")]
STEP_SECONDS = 900  # a step that hangs must not hold up the rest
PEER_SECONDS = 10  # for each model
TEST_PROCESSES = 8  # the tests spend most of their time compiling
WHY_NO_GPU = """
from gpubench.study.hardware import probe
found = probe(with_gpu=True)
raise SystemExit(None if found.gpu else f"No GPU can be used: {found.no_gpu_because}.")
"""


def steps(studies, runs):
    """Each step's name, and its arguments for Python."""
    side_by_side = ["-n", min(TEST_PROCESSES, os.cpu_count())] if find_spec("xdist") else []
    tests = [HERE.parent / "tests", "--ignore", HERE.parent / "tests" / "report"]  # those import a browser's driver
    folders = [runs / str(number) for number in range(len(studies))]
    return {
        "doctor": ["-m", "gpubench", "doctor"],
        "tests": ["-m", "pytest", *tests, "-m", "gpu", "-q", *side_by_side],
        "studies": [HERE / "phases.py", runs, *studies],
        "engines": [HERE / "engines.py", *folders[: len(PRESETS)]],
        "two-workers": [HERE / "two_workers.py", folders[0]],
        **{f"peers-{study.stem}": [HERE / "studies.py", study, "--budget", PEER_SECONDS] for study in PRESETS},
    }


def run_steps(named, out):
    """Whether all passed."""
    out.mkdir(parents=True, exist_ok=True)
    start, lines = time.monotonic(), []
    for number, (name, arguments) in enumerate(named.items(), start=1):
        print(f"\n== {name}", flush=True)
        status = _run(arguments, out / f"{number}-{name}.md")
        lines.append(f"| {name} | {'FAILED' if status else 'passed'} | {time.monotonic() - start:.0f} |")
        summary = "\n".join(["| step | result | ended after, s |", "|---|---|---|", *lines, ""])
        (out / "summary.md").write_text(summary)
    print(f"\n{summary}\nAll of this is saved in {out}")
    return "FAILED" not in summary


def _run(arguments, path):
    command = [sys.executable, "-u", *map(str, arguments)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "start_new_session": True}
    with path.open("w", buffering=1) as saved, subprocess.Popen(command, **options) as process:

        def stop_it_and_its_workers():
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

        def watch():
            """A worker that outlived the step would keep its output open, and hold the GPU."""
            with suppress(subprocess.TimeoutExpired):
                process.wait(STEP_SECONDS)
            stop_it_and_its_workers()

        threading.Thread(target=watch, daemon=True).start()
        try:
            for line in process.stdout:
                print(line, end="", flush=True)
                saved.write(line)
            return process.wait()
        except KeyboardInterrupt:
            stop_it_and_its_workers()
            raise


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="scripts/gpu", description=__doc__)
    parser.add_argument("studies", nargs="*", type=Path, help="study files to time besides the two presets")
    parser.add_argument("--installed", action="store_true", help="use the python3 on the path, and install nothing")
    parser.add_argument("--out", type=Path, default=Path("runs/gpu"), help="where to save the tables (runs/gpu)")
    options = parser.parse_args()
    if subprocess.call([sys.executable, "-c", WHY_NO_GPU]):  # in another process, so that this one holds no GPU
        sys.exit(1)
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not run_steps(steps([*PRESETS, *options.studies], Path(scratch)), options.out))
