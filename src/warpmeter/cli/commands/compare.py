"""`warpmeter compare`: what changed between two experiments, runs or commits."""

from enum import StrEnum
from typing import Annotated

import typer

from warpmeter.cli.options import DEFAULT_RESULTS, ResultsOption
from warpmeter.outputs.formats import GroupBy


class CompareFormat(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"
    markdown = "markdown"


EXIT_STATUS = {"passed": 0, "failed": 1, "unsettled": 3}


def compare(
    before: Annotated[str, typer.Argument(metavar="A", help="The baseline.")],
    after: Annotated[str, typer.Argument(metavar="B", help="What to hold against it.")],
    fail_if: Annotated[
        list[str] | None,
        typer.Option(
            metavar="RULE",
            help="Exit 1 on a change such as 'step > 5%', or 3 if it is not settled. Repeatable.",
        ),
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit 1 unless every rule surely passes.")
    ] = False,
    by: Annotated[
        GroupBy, typer.Option(help="What to match. All but kernels are compared for one step.")
    ] = "kernel",
    advice: Annotated[
        bool, typer.Option("--advice", help="As CSV or JSON, print what became of the advice.")
    ] = False,
    results: ResultsOption = DEFAULT_RESULTS,
    format: Annotated[CompareFormat, typer.Option(help="How to print it.")] = CompareFormat.table,
) -> None:
    """Show what changed beyond noise, and gate on it.

    A and B are each an experiment (e001, or its name), a run id or a git commit (a hash, main,
    HEAD~1). Several, joined by commas, count as repeats.
    """
    from warpmeter.analyses.comparison import changes
    from warpmeter.analyses.comparison.gate import judge
    from warpmeter.analyses.comparison.rows import advice_table, comparison_table
    from warpmeter.analyses.comparison.rules import parse_rule
    from warpmeter.cli.comparison_sides import Sides
    from warpmeter.outputs.terminal.comparison import gate_text, markdown_text, terminal_text
    from warpmeter.outputs.terminal.layout import print_lines, terminal_width
    from warpmeter.outputs.terminal.output import print_table, say
    from warpmeter.store.results import Results
    from warpmeter.support.errors import InputError

    rules = [parse_rule(text) for text in fail_if or ()]
    if strict and not rules:
        raise InputError("--strict needs a rule", "Add one, such as: --fail-if 'duration > 5%'")
    stored = Results(results).require()
    sides = Sides(stored)
    old, new = sides.load(before), sides.load(after)
    if rules and stored.damaged:
        raise InputError(
            f"cannot gate while {min(stored.damaged)} is damaged: it may hold the regression",
            "Restore it, or run: warpmeter rebuild",
        )
    gate = judge(old, new, rules, by, strict=strict) if rules else None
    comparison = gate.comparison if gate else changes.compare(old, new, by)

    whose = "A kernel's times" if by == "kernel" else "Times"
    title = f"From {before} to {after}. {whose} and counters are per {comparison.per}."
    if format == CompareFormat.table:
        print_lines(terminal_text(title, comparison, gate, terminal_width()))
    elif format == CompareFormat.markdown:
        print_lines(markdown_text(title, comparison, gate))
    else:
        table = advice_table(comparison) if advice else comparison_table(comparison, gate)
        print_table(table, format)
        for remark in (*comparison.notes, *(() if gate else comparison.broken)):
            say(remark)
    if gate and format != CompareFormat.table:
        say(" ".join(gate_text(gate)))
    raise typer.Exit(EXIT_STATUS[gate.status] if gate else 0)
