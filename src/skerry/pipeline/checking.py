"""The hook behind `--check`."""

from __future__ import annotations

import warnings

from skerry.checker.verdict import Verdict
from skerry.ir.core import Module
from skerry.ir.diagnostics import Diagnostic, Error, PassWarning
from skerry.pipeline.intended_changes import verdict_on
from skerry.pipeline.runner import Hook
from skerry.pipeline.steps import Step


class CheckEach(Hook):
    """Compares the module after each pass with a copy from before it."""

    def __init__(self) -> None:
        self.verdicts: dict[Step, Verdict] = {}
        self._before: Module | None = None

    def before(self, step: Step, module: Module) -> None:
        self._before = module.clone()

    def after(self, step: Step, module: Module) -> None:
        assert self._before is not None
        verdict = self.verdicts[step] = verdict_on(step, self._before, module)
        self._before = None
        if verdict.status == "different":
            raise Error(f"pass '{step.name}' changed what the program does\n{verdict}")
        if not verdict:
            message = f"pass '{step.name}' could not be checked\n{verdict}"
            warnings.warn(PassWarning(Diagnostic(message, severity="warning")), stacklevel=2)
