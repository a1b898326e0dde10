"""Sequences of launches whose steps are known, since they are written here as steps."""

import random

import numpy as np
import pytest

from warpmeter.support.repetition import find_repetition


def kernels(name, count):
    return [f"{name}{number}" for number in range(count)]


def model(layers, layer=None):
    return ["embed", "cast", *(layer or kernels("layer", 9)) * layers, "norm", "head", "argmax"]


def training(layers):
    return [*model(layers), "loss", *kernels("back", 17) * layers, *kernels("adam", 12)]


def tuning(candidates):
    return [one for name in kernels("try", candidates) for one in ["flush", name] * 40]


def search(launches, **more):
    numbers = {}
    return find_repetition(
        np.array([numbers.setdefault(x, len(numbers)) for x in launches]), **more
    )


def with_extra(step, extra, when, steps=100):
    return [step + extra * bool(when(number)) for number in range(steps)]


FLAT, START = kernels("k", 6), kernels("init", 30)
CASES = {
    "one kernel": (["fill"], [["add"]] * 50, []),
    "a solver": (START, [["spmv", "dot", "axpy", "axpy", "dot", "axpy"]] * 1500, ["norm"]),
    "no launch is alone in its step": ([], [["a", "b", "a", "b", "c", "c"]] * 30, []),
    "stages of one kernel": ([], [["stage"] * 4 + ["update"]] * 30, []),
    "layers": (START, [model(32)] * 40, []),
    "layers, in three steps": ([], [model(24)] * 3, []),
    "short layers": ([], [model(12, ["gemm", "relu"])] * 20, []),
    "training": (START, [training(12)] * 8, []),
    "a head whose backward pass is like a layer's": (
        [],
        [
            [*kernels("layer", 3) * 60, "head", "loss", *kernels("back", 4)]
            + kernels("back", 8) * 60
            + kernels("adam", 12)
        ]
        * 5,
        [],
    ),
    "recomputed layers": (START, [model(16) + kernels("layer", 30) * 16 + ["adam"]] * 6, []),
    "accumulation": (START, [training(8)[:-12] * 4 + kernels("adam", 12)] * 9, []),
    "an optimizer that begins like a micro-batch": (
        START,
        [training(16)[:-12] * 2 + ["embed", "cast", "layer0", *kernels("adam", 12)]] * 8,
        [],
    ),
    "after tuning": (START + tuning(30), [training(3)] * 10, []),
    "logging": (START, with_extra(FLAT, ["log"], lambda n: n % 10 == 9), []),
    "logging a model": (
        START,
        with_extra(training(8), kernels("log", 4), lambda n: n % 5 == 2),
        [],
    ),
    "an extra at any time": ([], with_extra(FLAT, ["log"], lambda n: n in (3, 20, 27, 70)), []),
    "an evaluation at the end": (START, [training(4)] * 30, model(4) * 40),
}


@pytest.mark.parametrize("case", CASES)
def test_the_steps_are_those_that_were_written(case):
    before, steps, after = CASES[case]
    found = search([*before, *(one for step in steps for one in step), *after])
    assert (found.period, found.start) == (len(steps[0]), len(before))
    assert len(found.regular) == len(steps) and found.is_step.all()
    assert np.diff(found.bounds)[:-1].tolist() == list(map(len, steps[:-1]))


@pytest.mark.parametrize(("step", "batch"), [(training(4), model(4)), (FLAT, FLAT[:3])])
@pytest.mark.parametrize("epochs", [2, 5])
def test_an_evaluation_between_epochs_is_no_step(step, batch, epochs):
    found = search(START + (step * 40 + batch * 15) * epochs)
    assert found.period == len(step)
    assert set(np.diff(found.bounds)[found.is_step]) == {len(step)}
    assert 39 * epochs <= found.is_step.sum() <= 40 * epochs


def test_a_token_is_the_step_of_a_model_that_generates_several_answers():
    answer = kernels("setup", 20) + model(16, kernels("prefill", 9)) + model(16) * 31
    assert search(START + answer * 4).period == len(model(16))


def test_a_window_that_opens_and_closes_within_a_step_has_the_whole_ones():
    step = training(6)
    launches = (step * 7)[50:-70]
    pause = np.where(np.array(launches) == "embed", 900, 5)
    found = search(launches, pause=pause)
    assert found.bounds.tolist() == [len(step) * number - 50 for number in range(1, 7)]


def test_a_server_has_a_step_for_each_prefill_and_each_token():
    chance, steps = random.Random(0), []
    for _ in range(400):
        kind = chance.choice(["prefill", "small", "small", "large", "large", "large"])
        gemm = f"gemm{chance.randrange(9) if kind == 'prefill' else kind}"
        layer = ["norm", gemm, f"attend-{kind == 'prefill'}", gemm, "add", "norm", gemm, "silu"]
        steps.append(
            [*["mask"] * (kind != "prefill"), *model(12, layer + ["add"] * (kind == "large"))]
        )
    written = np.cumsum([0, *map(len, steps)])
    pause = np.where(np.isin(np.arange(written[-1]), written), 900, 5)
    found = search([one for step in steps for one in step], pause=pause)
    assert set(found.bounds) <= set(written) and len(found.bounds) >= len(written) - 2
    assert found.is_step.all() and not found.regular.all()


@pytest.mark.parametrize("decode", [["graph"], kernels("decode", 20)])
@pytest.mark.parametrize("is_prefill", [lambda n: n % 8 == 3, lambda n: n * n % 23 < 2])
def test_kinds_with_little_in_common_end_where_the_host_takes_their_token(decode, is_prefill):
    steps = [(model(12) if is_prefill(n) else decode) + ["sample"] for n in range(200)]
    written = np.cumsum([0, *map(len, steps)])
    begins = np.isin(np.arange(written[-1]), written)
    launches = [one for step in steps for one in step]
    found = search(launches, handed_over=begins, pause=np.where(begins, 900, 5))
    assert set(found.bounds) <= set(written) and len(found.bounds) >= len(written) - 2


def test_layers_that_each_read_a_result_are_no_steps():
    step = kernels("prepare", 12) + model(16)
    found = search(step * 20, handed_over=np.isin(step * 20, ["layer4", "prepare0"]))
    assert found.period == len(step)


@pytest.mark.parametrize(
    "launches",
    [
        [],
        ["add"] * 10,
        kernels("k", 500),
        random.Random(0).choices(kernels("k", 12), k=5000),
        ["a"] * 100 + ["b"] * 100,
        kernels("a", 4) * 300 + kernels("b", 5) * 200,
        model(32),
        model(32) * 2,
        training(24),
    ],
)
def test_what_has_no_steps_gets_none(launches):
    assert search(launches) is None


def test_a_copy_in_each_repetition_tells_steps_from_the_layers_of_one_pass():
    launches = model(32)
    assert search(launches, handed_over=np.array(launches) == "layer0").period == 9


def test_identities_can_be_any_integers():
    assert find_repetition(np.tile([-5, 2**62, 7], 20)).bounds.tolist() == list(range(0, 61, 3))
