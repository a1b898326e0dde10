"""A fix: one of `fixes/`, a user's file of the same form, or an environment variable."""

from __future__ import annotations

import importlib
import runpy
from typing import Any

from .job import Job, Model


class Fix:
    """docs/try.md lists what its file can define. All of it is optional."""

    def __init__(self, name: str, path: str = "") -> None:
        self.name = name
        self.is_users = "=" in name or name.endswith(".py")
        self._own: dict[str, Any] = {}
        if "=" in name:
            self._own = {"lines": lambda job: [f"in the environment: {name}"]}
        elif name.endswith(".py"):
            whole = [f"the change in {name}"]
            self._own = {"lines": lambda job: whole, **runpy.run_path(path)}
        else:
            self._own = vars(importlib.import_module(f"..fixes.{name}", __package__))

    def prepare(self, job: Job) -> None:
        self._call("prepare", job)

    def apply(self, job: Job, model: Model) -> None:
        self._call("apply", job, model)

    def offer(self, job: Job) -> dict[str, Any]:
        """The baseline speaks for warpmeter's fixes, and its own trial for a user's."""
        try:
            unfit = None if self.is_users else self._call("unfit", job)
        except Exception as error:
            # The other fixes can still be tried.
            unfit = f"warpmeter could not tell whether it fits ({type(error).__name__}: {error})"
        return {
            "fix": self.name,
            "unfit": unfit,
            "lines": [] if unfit else list(dict.fromkeys(self._call("lines", job))),
            "advice": list(self._own.get("ADVICE", ())),
            "replaces": list(self._own.get("REPLACES", ())),
            "changes": self._own.get("CHANGES"),
        }

    def missed(self, job: Job) -> str | None:
        """Why it took no effect."""
        reason: str | None = self._call("missed", job)
        return reason

    def _call(self, function: str, *arguments: object) -> Any:
        return self._own[function](*arguments) if function in self._own else None
