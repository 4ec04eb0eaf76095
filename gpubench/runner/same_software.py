"""Whether a cluster that someone else started can run this client's jobs.

Its Python, Dask, NumPy and Numba may differ from the client's, as a GPU install's do from a CPU install's: only
data and the names of functions are sent. gpubench itself must be the same.
"""

import hashlib
import sys
from importlib.metadata import version
from pathlib import Path

from distributed import Client

from gpubench._utils.errors import InputError
from gpubench._utils.version import __version__

REMEDY = "Install the same gpubench on the scheduler and on every worker, and start them again."


def check_same_gpubench(client: Client) -> None:
    for who, ask in (("The scheduler", client.run_on_scheduler), ("A worker", client.run)):
        try:
            answer = ask(gpubench_build)
        except OSError:
            raise
        except Exception as error:  # Dask passes on a failed import as a plain Exception
            raise InputError(f"{who} has no gpubench, or an older one ({error}). {REMEDY}") from None
        for build in answer.values() if isinstance(answer, dict) else [answer]:
            if build != gpubench_build():
                raise InputError(f"{who} has gpubench {build}, and this is {gpubench_build()}. {REMEDY}")


def check_estimators_can_travel(client: Client) -> None:
    """A user's estimator is sent as a pickle, which holds only for the Python and scikit-learn that made it."""
    for theirs in client.run(pickle_versions).values():
        if theirs != pickle_versions():
            raise InputError(
                f"A worker has {theirs}, and this has {pickle_versions()}. "
                "To send your own estimators to a cluster, install the same on all."
            )


def gpubench_build() -> str:
    """The version, and a digest of the code, since checkouts of one version differ."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix)
    digest = hashlib.sha256("\0".join(path.read_text("utf-8") for path in sources).encode())
    return f"{__version__} (code {digest.hexdigest()[:8]})"


def pickle_versions() -> str:
    return f"Python {sys.version_info.major}.{sys.version_info.minor} with scikit-learn {version('scikit-learn')}"
