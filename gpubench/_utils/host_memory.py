"""How much more memory this process may take, under `ulimit`, SLURM, Docker or none of them.

Dask has a function for this, but it sees neither `ulimit -v` nor the cgroup that SLURM makes for a job.
"""

import resource
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

OWN_GROUPS, ALL_GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
CGROUP_FILES = {  # by controller, which version 2 leaves empty: the limit, the use, and the reclaimable part of that
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def available_bytes() -> int:
    return max(min(psutil.virtual_memory().available, *_left_by_ulimit(), *_left_by_cgroups(), 2**63), 0)


def _left_by_ulimit() -> Iterator[int]:
    for kind, use in ((resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data"), (resource.RLIMIT_RSS, "rss")):
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            yield limit - getattr(psutil.Process().memory_info(), use, 0)


def _left_by_cgroups() -> Iterator[int]:
    """The limit may be on this process's group or on any above it."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller not in CGROUP_FILES:
            continue
        limit, use, reclaimable = CGROUP_FILES[controller]
        for group in (own := Path(path.lstrip("/")), *own.parents):
            folder = ALL_GROUPS / controller / group
            with suppress(OSError, ValueError):  # out of sight, or "max"
                left = int((folder / limit).read_text()) - int((folder / use).read_text())
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield left + int(counts.get(reclaimable, 0))
