"""Turning figures into files. That is most of a report's time, and holds the GIL, so processes share it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from joblib import Parallel, delayed

from gpubench._utils.threads import thread_count
from gpubench.report.figures.canvas import Chart, house_style

WORTH_PROCESSES = 4  # charts; fewer are done before a process has started
MOST_PROCESSES = 6  # more would wait for this one to draw the narrow charts


class Images(NamedTuple):
    svg: bytes
    png: bytes
    narrow_svg: bytes


def images_of(charts: list[Chart]) -> dict[str, Images]:
    def tasks() -> Iterator[Any]:
        yield from (delayed(Chart.saved_as)(chart, "svg", "png") for chart in charts)
        yield from (delayed(Chart.saved_as)(chart.for_phones(), "svg") for chart in charts)

    with house_style():
        processes = min(thread_count(), MOST_PROCESSES) if len(charts) >= WORTH_PROCESSES else 1
        made = Parallel(processes, "loky", pre_dispatch="all", batch_size=1)(tasks())
    return {
        chart.name: Images(*wide, *narrow)
        for chart, wide, narrow in zip(charts, made, made[len(charts) :], strict=False)
    }
