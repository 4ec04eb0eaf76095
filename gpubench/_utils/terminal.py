"""What a run tells its user as it goes. It goes to stderr, which leaves stdout to the results."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

WORTH_A_LINE = 20  # seconds left


def plain_console(*, stderr: bool = False, quiet: bool = False) -> Console:
    """Users' names are never read as markup or emoji."""
    return Console(stderr=stderr, quiet=quiet, markup=False, emoji=False, highlight=False)


def printable(text: object) -> str:
    """With control characters written out, so that a name in a file cannot drive the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], str(text))


class Terminal:
    def __init__(self, quiet: bool = False) -> None:
        self._console = plain_console(stderr=True, quiet=quiet)

    def say(self, line: str) -> None:
        self._console.print(printable(line), soft_wrap=True)

    @contextmanager
    def progress(self, title: str) -> Iterator[Callable[[int, int], None]]:
        """Gives `update(done, total)`. A log file gets a line at each tenth in place of the bar."""
        console, tenths = self._console, 0
        # In a notebook with no ipywidgets, Rich would print a warning at every refresh.
        live = not console.quiet and (
            find_spec("ipywidgets") is not None if console.is_jupyter else console.is_terminal
        )
        columns = (TextColumn(title), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
        remaining = TimeRemainingColumn()
        with Progress(
            *columns,
            remaining,
            TextColumn("left"),
            console=console,
            transient=True,
            disable=not live,
            speed_estimate_period=86_400,
        ) as bar:
            task = bar.add_task(title, total=None)

            def update(done: int, total: int) -> None:
                nonlocal tenths
                bar.update(task, completed=done, total=total)
                state, reached = bar.tasks[0], 10 * done // max(total, 1)
                if not live and reached > tenths and (state.time_remaining or 0) > WORTH_A_LINE:
                    tenths = reached
                    self.say(f"{title}: {done:,} of {total:,}, about {remaining.render(state).plain} left.")

            yield update
