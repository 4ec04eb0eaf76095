"""From a run's tables to answers: sentences, figures and one page. Only figures load Matplotlib."""

from gpubench.report.files import Report, write_report

__all__ = ["Report", "write_report"]
