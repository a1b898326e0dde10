"""What `warpmeter bisect` says as it searches, and what it ends with."""

from collections.abc import Iterator

from warpmeter.analyses.comparison import Change
from warpmeter.analyses.views import Views
from warpmeter.cli.questions import Asking
from warpmeter.experiment.revisions import git
from warpmeter.outputs.groups import short_labels
from warpmeter.outputs.terminal.comparison import SMALLEST_MOVE_PERCENT, terminal_text
from warpmeter.outputs.terminal.layout import print_lines, terminal_width, wrapped
from warpmeter.outputs.terminal.output import say
from warpmeter.support.errors import InputError
from warpmeter.support.quantities import count_text, number_text, time_text
from warpmeter.support.quantity_names import DURATION, STEP, TIMES, TOTAL, UNMATCHED
from warpmeter.support.redaction import redact
from warpmeter.workflows.bisecting.line import VariantLine, values_between
from warpmeter.workflows.bisecting.reason import LEAST_SHARE, HostReason, KernelReason, reasons
from warpmeter.workflows.bisecting.search import Result, search

NAME_WIDTH, SUSPECTS_LISTED = 80, 8
# What may explain a kernel's time, in its users' words.
CAUSES = {
    "launches": "launches",
    "registers": "registers",
    "local_bytes": "spills and other local bytes",
    "static_shared_bytes": "static shared bytes",
    "dynamic_shared_bytes": "dynamic shared bytes",
    "smsp__inst_executed.sum": "instructions",
    "dram__bytes_read.sum": "bytes read from DRAM",
    "dram__bytes_write.sum": "bytes written to DRAM",
}
# By this, a few more bytes are no reason for much more time.
SLOWEST_DRAM_BYTES_PER_NS = 200
_MORE = "The same command goes on, given a higher --max-runs or --max-minutes."


def find_change(asking: Asking, good: str, bad: str) -> int:
    axis, names = values_between(asking.loaded, good, bad)
    variants = asking.variants(axis, [names[0], names[-1], *map(str, asking.rules)])
    line = VariantLine(variants, names, asking.rules, asking.budget)
    words = _Words(line, "commit" if axis == "revision" else "release")
    say(f"{count_text(len(names) - 1, words.noun)} after {good}. First the two ends take turns.")
    result = search(line, asking.rules, words.tell)
    width = terminal_width()
    table = []
    if gate := result.gate:
        title = f"From {names[result.good]} to {names[result.bad]}. Kernels' values are per launch."
        # Once there is a suspect, the gate's own verdict is not the answer.
        table = terminal_text(title, gate.comparison, None if result.own else gate, width)
    with asking.ending(variants):
        print_lines(table, [part for one in words.ending(result) for part in _wrapped(one, width)])
    if result.whole:
        return 0 if result.ending == "found" and result.bad == result.good + 1 else 3
    # With nothing to follow, a gate fails where a rule matched nothing or a cell broke.
    is_refused = result.ending == "no-change" or (gate and gate.status == "failed")
    return InputError.exit_status if is_refused else 3


class _Words:
    def __init__(self, line: VariantLine, noun: str) -> None:
        self.line, self.noun, self._told = line, noun, set[int]()

    def tell(self, good: int, bad: int) -> None:
        names, failures = self.line.names, self.line.failures
        for place in sorted(failures.keys() - self._told):
            say(f"  {names[place]} is stepped over. It {failures[place].splitlines()[0]}")
        self._told |= failures.keys()
        left = f"{count_text(bad - good, self.noun)} left, from {names[good + 1]} to {names[bad]}"
        left = left if bad > good + 1 else f"the suspect is {names[bad]}"
        say(f"  {len(self.line.variants.turns)} runs: {left}")

    def ending(self, result: Result) -> Iterator[str]:
        if result.ending == "no-change":
            yield "There is nothing to find: the two ends keep to the rule."
        elif result.ending == "unsettled-ends":
            yield "No quantity was seen to differ between the ends, beyond its limit and its noise."
            yield from [_MORE] * self.line.is_spent()
        elif not (result.gate and result.own and result.whole):
            suspects = self._suspects(result)
            yield f"Not settled. If one {self.noun} made the change, it is probably {suspects}"
            yield from self._listed(result)
            yield _MORE
        else:
            yield from self._found(result, result.own, result.whole)
            old, new = (side[0] for side in self.line.sides(result.good, result.bad))
            views = Views(self.line.variants.results)
            found = reasons(views, old, new, result.gate.comparison, result.own)
            yield from map(_reason, found)
            if not found:
                yield "No one kernel or Python function was seen to account for a quarter of it."

    def _found(self, result: Result, own: Change, whole: Change) -> Iterator[str]:
        suspects = self._suspects(result)
        if result.ending == "within-limit":
            yield f"Part of the change, alone within the limit, lies in {suspects}"
        else:
            yield f"{'Part of the' if result.is_part else 'The'} change lies in {suspects}"
        yield from self._listed(result)
        overall = "it" if own.metric == whole.metric else _subject(whole)
        yield (
            f"In {whole.cell}, {_subject(own)} went {_movement(own)}, over {own.runs_before} and "
            f"{own.runs_after} runs. From end to end {overall} went {_movement(whole)}."
        )

    def _suspects(self, result: Result) -> str:
        count = result.bad - result.good
        if count == 1:
            return f"this {self.noun}:"
        apart = ", of which only the last could be measured" * bool(result.own)
        return f"one of these {count} {self.noun}s{apart}:"

    def _listed(self, result: Result) -> Iterator[str]:
        names = self.line.names[result.good + 1 : result.bad + 1]
        if len(names) > SUSPECTS_LISTED:
            names = [names[0], "", names[-1]]
        for name in names:
            if not name or self.noun == "release":
                yield f"  CUDA {name}" if name else "  ..."
            else:
                show = ("log", "-1", "--no-show-signature", "--format=%s (%an, %as)", name, "--")
                yield f"  {name} {redact(git(self.line.variants.loaded.folder, *show), {})}"


def _subject(change: Change) -> str:
    metric = change.metric.removeprefix(UNMATCHED)
    return metric if metric in (STEP, TOTAL) else f"{metric} of {_short(change.kernel)}"


def _reason(reason: KernelReason | HostReason) -> str:
    share = ""
    if reason.share:
        share = f" That is {'all' if reason.share > 1 else f'{reason.share:.0%}'} of the change."
    if isinstance(reason, HostReason):
        times = f"{time_text(reason.before_ns)} to {time_text(reason.after_ns)}"
        return f"The host, {reason.description}: the GPU's wait went from {times}, sampled.{share}"
    rows = {row.metric.removeprefix(UNMATCHED): row for row in reason.rows}
    name, time = f"The kernel {_short(reason.name)}", rows.get(DURATION)
    if time and time.verdict in ("added", "gone"):
        return f"{name} is {'new' if time.verdict == 'added' else 'gone'}.{share}"
    least_bytes = SLOWEST_DRAM_BYTES_PER_NS * LEAST_SHARE * (_size(time) if time else 0)
    known = {
        words: rows[one]
        for one, words in CAUSES.items()
        if one in rows and not (one.startswith("dram__") and 0 < _size(rows[one]) < least_bytes)
    }
    moved = [f"its {words} went {_movement(row)}" for words, row in known.items() if _moved(row)]
    if not moved:
        still = (words for words, row in known.items() if row.verdict != "unclear")
        moved.append(f"nothing moved among its {', '.join(still)}")
    if time and _moved(time):
        moved.insert(0, f"its time went {_movement(time)}")
    return f"{name}: {'; '.join(moved)}.{share}"


def _size(change: Change) -> float:
    return abs((change.after or 0) - (change.before or 0))


def _moved(change: Change) -> bool:
    found = change.difference
    is_large = found and abs(found.percent()) >= SMALLEST_MOVE_PERCENT
    return bool(is_large) and change.verdict not in ("same", "unclear")


def _movement(change: Change) -> str:
    show = time_text if change.metric in TIMES else number_text
    before, after = change.before or 0, change.after or 0
    percent = f" ({change.difference.percent():+.1f}%)" if change.difference and before else ""
    return f"from {show(before)} to {show(after)}{percent}"


def _short(kernel: str) -> str:
    return short_labels([kernel], "kernel", NAME_WIDTH)[kernel]


def _wrapped(text: str, width: int) -> list[str]:
    return [text] if text.startswith(" ") else wrapped(text, width)
