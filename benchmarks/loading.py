"""Time and memory to read each format, at a usual size and at ten times that; and how soon a huge input is refused.

    python -m benchmarks.loading [--samples 200] [--variants 5000]

Each read runs in a fresh process whose address space is capped. The files come from the tests' writers.
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import psutil

from gpubench._utils.errors import InputError
from gpubench.io import Source, read
from tests.io.writers import GENOTYPE_WRITERS, oversized_files, random_herd

FORMATS = ("bed", "ped", "raw", "vcf.gz", "long report", "csv", "AB table", "samples in columns", "parquet", "npz")
HEADROOM_BYTES = 2 * 2**30


def peak_bytes() -> int:
    """Linux's high-water mark for this process; getrusage's would include the parent's."""
    line = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    return int(line.split()[1]) * 1024


def measure(path: Path, warm_up: Path) -> tuple[float, int, bool]:
    """CPU seconds, further bytes at the peak, and whether a limit refused the file."""
    read(Source(data=warm_up))
    cap = psutil.Process().memory_info().vms + HEADROOM_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    start, before, refused = time.process_time(), peak_bytes(), False
    try:
        read(Source(data=path))
    except InputError as error:
        if not (refused := "limit of" in str(error)):
            raise
    return time.process_time() - start, peak_bytes() - before, refused


def measure_afresh(path: Path, warm_up: Path) -> tuple[float, int, bool]:
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(measure, path, warm_up).result()


def write(root: Path, form: str, samples: int, variants: int) -> Path:
    return GENOTYPE_WRITERS[form](Path(tempfile.mkdtemp(dir=root)), random_herd(samples, variants))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--variants", type=int, default=5000)
    parser.add_argument("--formats", nargs="*", default=FORMATS, choices=GENOTYPE_WRITERS)
    options = parser.parse_args()
    sizes = (options.variants, 10 * options.variants)
    print(f"| format | {options.samples} x {sizes[0]:,} | {options.samples} x {sizes[1]:,} | ratio | peak memory |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        for form in options.formats:
            warm_up = write(root, form, 8, 8)
            runs = [measure_afresh(write(root, form, options.samples, size), warm_up) for size in sizes]
            (small, _, _), (large, peak, _) = runs
            print(f"| {form} | {small:.2f} s | {large:.2f} s | {large / small:.1f} | {peak / 1e6:.0f} MB |", flush=True)
        for path in oversized_files(root):
            seconds, peak, refused = measure_afresh(path, write(root, "csv", 8, 8))
            print(f"{path.name}: {'refused' if refused else 'READ'} in {seconds:.2f} s with {peak / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
