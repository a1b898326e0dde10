"""`warpmeter regions`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from warpmeter.cli import options as shared
from warpmeter.cli.collecting import collecting, say_stored
from warpmeter.cli.options import DEFAULT_RESULTS
from warpmeter.cli.run_options import with_options
from warpmeter.experiment.options import Options
from warpmeter.outputs.formats import Format
from warpmeter.support.errors import InputError

if TYPE_CHECKING:
    from warpmeter.analyses.views import Views


@with_options()
def regions(
    program: shared.ProgramArgument = None,
    *,
    options: Options,
    lines: Annotated[
        bool, typer.Option("--lines", help="Show the source with counts in the margin.")
    ] = False,
    results: shared.ResultsOption = DEFAULT_RESULTS,
    format: shared.FormatOption = Format.table,
) -> None:
    """Count the work in marked regions of a kernel.

    A region lies between '// region NAME start' and '// region NAME end'. The program runs four
    times. Exits with 1 unless the selected launches were counted and at least one has line info.
    """
    with collecting():
        from warpmeter.workflows.counting import with_counters
        from warpmeter.workflows.oneshot import profile_views

        options = replace(with_counters(options), regions=True)
        _check_before_running(program or (), options.flags, options.region_spans, lines)
        experiment, views = profile_views(program or (), options, results)
        codes = _print(views, format, lines=lines)
        is_ok = say_stored(experiment, views, results)
    if "unmatched-marker" in codes:
        raise typer.Exit(InputError.exit_status)
    if not (is_ok and views.table("lines").num_rows):
        raise typer.Exit(1)


def _print(views: "Views", format: Format, *, lines: bool) -> list[str]:
    """Returns the codes of the findings."""
    import pyarrow.compute as pc

    from warpmeter.outputs.terminal.output import print_findings, print_table
    from warpmeter.outputs.terminal.regions import print_listing, print_regions

    by_region, by_line = views.table("regions"), views.table("lines")
    findings = views.table("findings")
    if lines:
        findings = findings.filter(pc.field("code") != "no-regions")
    if format != Format.table:
        print_table(by_line if lines else by_region, format)
    elif lines:
        print_listing(by_line)
    else:
        print_regions(by_region, views.table("region_shares"))
    print_findings(findings)
    return [row["code"] for row in findings.to_pylist()]


def _check_before_running(
    program: Sequence[str], flags: Sequence[str], spans: Sequence[str], by_line: bool
) -> None:
    """A command's sources are known only once it has run, but for a script that it names."""
    from warpmeter.sources.capture.regions.markers import check_marks
    from warpmeter.toolchains.inputs import find_inputs

    if not (program and program[0].endswith(".cu") and Path(program[0]).is_file()):
        scripts = [Path(word) for word in program if word.endswith(".py")]
        check_marks(filter(Path.is_file, scripts), spans)
    elif not check_marks(find_inputs(Path(program[0]), flags, Path()).files, spans) and not by_line:
        raise InputError(
            f"{program[0]} and its headers have no region markers",
            "Put '// region NAME start' and '// region NAME end' around lines of a kernel, or use "
            "--region NAME=FILE:10-20 or --lines.",
        )
