"""`warpmeter run --against`: a whole CI job."""

from pathlib import Path

from warpmeter.analyses.comparison import Gate
from warpmeter.analyses.comparison.rows import comparison_table
from warpmeter.cli.commands.compare import EXIT_STATUS
from warpmeter.cli.questions import Asking
from warpmeter.experiment.revisions import WORKING_TREE, resolve_revision
from warpmeter.outputs.formats import Format
from warpmeter.outputs.terminal.comparison import gate_text, markdown_text, terminal_text
from warpmeter.outputs.terminal.layout import print_lines, terminal_width
from warpmeter.outputs.terminal.output import print_table, say
from warpmeter.support.errors import InputError
from warpmeter.workflows.against import decide


def gate_against(
    asking: Asking, name: str, strict: bool, format: Format, markdown: Path | None
) -> int:
    if markdown and (markdown.is_dir() or not markdown.parent.is_dir()):
        raise InputError(f"--markdown {markdown} cannot be written", "Name a file in a folder.")
    baseline = resolve_revision(asking.loaded.folder, name)
    if baseline == WORKING_TREE:
        raise InputError("the working tree cannot be its own baseline", "Name a commit, or HEAD.")
    say(f"The working tree and {name} take turns, for at most {asking.runs // 2} runs a side.")
    # Nothing tells for sure that the working tree is as it was, so no earlier run is used.
    variants = asking.variants("revision", baseline, afresh=True)

    def tell(runs: int, gate: Gate) -> None:
        say(f"  {runs} runs a side: {'; '.join(gate.reasons)}")

    gate = decide(variants, baseline, asking.rules, asking.budget, strict=strict, tell=tell)
    title = f"From {name} to the working tree. A kernel's times and counters are per launch."
    with asking.ending(variants):
        if format == Format.table:
            print_lines(terminal_text(title, gate.comparison, gate, terminal_width()))
        else:
            print_table(comparison_table(gate.comparison, gate), format)
            say(" ".join(gate_text(gate)))
        if markdown:
            lines = markdown_text(title, gate.comparison, gate)
            markdown.write_text("\n".join([*lines, ""]), encoding="utf-8")
    return EXIT_STATUS[gate.status]
