"""Has the timing pass tag each call with its operator, module and Python line."""

from collections.abc import Sequence
from pathlib import Path

from warpmeter.collect.capture import pass_folder
from warpmeter.collect.passes.part import Addition, Part, Setup
from warpmeter.collect.python.environment import late_start_code, tagging_environment
from warpmeter.support.findings import Finding, finding
from warpmeter.toolchains.cache import ToolchainError


class Python(Part):
    def first(self, setup: Setup) -> Addition:
        if not setup.request.python:
            return Addition()
        output = setup.folder / pass_folder(0)
        try:
            if setup.invocation.pids:
                return Addition([("python", late_start_code(output, setup.collector))])
            return Addition(environment=tagging_environment(setup.environment, output))
        except ToolchainError as error:
            return Addition(findings=[finding("python-not-compiled", error.cause)])

    def finish(self, setup: Setup) -> Sequence[Finding]:
        if not setup.request.python:
            return ()
        from warpmeter.collect.python.tag_files import finish_tag_files

        return finish_tag_files(setup.folder / pass_folder(0), setup.invocation.cwd or Path.cwd())
