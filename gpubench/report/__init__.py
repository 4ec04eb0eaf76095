"""From a run's tables to answers: sentences, figures and one page. Only figures load Matplotlib."""

from typing import TYPE_CHECKING

from gpubench._utils.lazy import lazy_names

if TYPE_CHECKING:
    from gpubench.report.files import Report, write_report

__all__ = ["Report", "write_report"]

# So that the painters can be started before anything else is loaded.
__getattr__ = lazy_names(__name__, Report="files", write_report="files")
