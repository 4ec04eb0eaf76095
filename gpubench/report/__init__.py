"""From a run folder to answers: statistics, findings, figures and one page. Only figures load Matplotlib."""

from typing import TYPE_CHECKING

from gpubench.lazy import lazy_names

if TYPE_CHECKING:
    from gpubench.report.files import write_answers, write_report

__all__ = ["write_answers", "write_report"]

__getattr__ = lazy_names(__name__, write_answers="files", write_report="files")
