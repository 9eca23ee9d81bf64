"""The HTML report of a run."""

from skerry.tools.report.recording import Report

__all__ = ["Report"]
