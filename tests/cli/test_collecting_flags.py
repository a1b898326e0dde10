"""`profile`, `advise`, `regions` and `project` collect alike."""

import pytest
import typer.main
from typer.testing import CliRunner

from warpmeter.cli import build_app
from warpmeter.experiment.options import Options, declared
from warpmeter.support.errors import InputError
from warpmeter.workflows import oneshot

COMMANDS = (["profile"], ["advise"], ["regions"], ["project", "--to", "h200"])
CHOOSING = COMMANDS[1:]
APP = build_app()


class CollectionStartedError(Exception):
    pass


@pytest.fixture
def asked(tmp_path, monkeypatch):
    """The options of a command's first collection."""

    def start(program, options, root):
        raise CollectionStartedError(options)

    def asked(*words, program=("--", "./app")):
        with pytest.raises(CollectionStartedError) as started:
            CliRunner().invoke(APP, [*words, *program], catch_exceptions=False)
        return started.value.args[0]

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(oneshot, "profile_views", start)
    return asked


@pytest.mark.parametrize("command", COMMANDS, ids=lambda words: words[0])
def test_every_option_is_a_flag_of_each_with_the_same_help_and_default(command):
    parameters = typer.main.get_command(APP).commands[command[0]].params
    offered = {one.name: one for one in parameters}
    for one in declared(Options):
        if one.flags:
            flag = offered[one.name]
            assert tuple(flag.opts) == one.flags
            assert flag.help.startswith(one.option.help)
            assert flag.default == (None if one.is_list else one.default)


@pytest.mark.parametrize("command", COMMANDS, ids=lambda words: words[0])
def test_each_hands_the_flags_on_as_given(asked, command):
    flags = "-k gemm --nvtx step --top 3 --delay 2 --duration 5 --kill --python --warmup 1"
    options = asked(*command, *flags.split(), "--replay", "application", "-m", "memory")
    assert (options.kernel, options.nvtx, options.top) == ("gemm", "step", 3)
    assert (options.delay, options.duration, options.warmup) == (2, 5, 1)
    assert (options.kill, options.python, options.replay) == (True, True, "application")
    assert options.metrics[-1] == "memory"


@pytest.mark.parametrize("flags", [["--sample"], ["--sample-interval", "20"]])
@pytest.mark.parametrize("command", COMMANDS, ids=lambda words: words[0])
def test_sampling_adds_no_execution_for_counters(asked, command, flags):
    assert asked(*command, *flags).metrics == ()


@pytest.mark.parametrize("flags", ["--steps 5 -- ./app", "--duration 2 -- ./app", "--pid 4242"])
@pytest.mark.parametrize("command", [COMMANDS[1], COMMANDS[3]], ids=lambda words: words[0])
def test_what_cannot_be_run_again_is_sampled(asked, command, flags):
    options = asked(*command, *flags.split(), program=())
    assert (options.sample, options.metrics, options.regions) == (True, (), False)


@pytest.mark.parametrize("command", CHOOSING, ids=lambda words: words[0])
def test_whole_ranges_are_refused_where_each_kernel_is_needed(asked, command):
    with pytest.raises(InputError, match="counts kernels together"):
        asked(*command, "--range-by", "nvtx")


def test_a_dry_run_hands_the_flags_to_each_step_and_prints_no_secret():
    words = "project --to h200 --dry-run --python --timeout 2 -- ./app --hf-token s3cr3tvalue"
    *collecting, _ = CliRunner().invoke(APP, words, catch_exceptions=False).stdout.splitlines()
    ending = "--python --timeout 2.0 -- ./app --hf-token '***'"
    assert [line.endswith(ending) for line in collecting] == [True, True]
