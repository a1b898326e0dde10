from made_traces import call, event, kernel, pytorch_trace

from warpmeter.support.operator_inputs import UNKNOWN, Tensor, parse


def operator(name, start, duration, types, sizes, strides=None, values=None):
    given = {"Input type": types, "Input Dims": sizes}
    given |= {"Input Strides": strides, "Concrete Inputs": values} if strides else {}
    return event("cpu_op", name, start, duration, **given)


def launched(*times):
    pairs = ((call("cudaLaunchKernel", at, 1, at), kernel("k", at + 5, 1, at)) for at in times)
    return [each for pair in pairs for each in pair]


def test_a_launch_has_the_call_and_the_arguments_of_its_innermost_operator(read, tmp_path):
    types = ["c10::Half", "", "ScalarList", "Scalar", "Scalar", "Scalar"]
    sizes, strides = [[8, 3], *[[]] * 5], [[0, 1], *[[]] * 5]
    values = ["", "", "[2, -1]", "True", "0.", "0.125"]
    events = [operator("outer", at, 30, types, sizes, strides, values) for at in (10, 50)]
    events.append(operator("inner", 20, 5, ["TensorList"] * 2, [[[4], [5, 6]], []]))
    rows = read(pytorch_trace(tmp_path / "t.json", events + launched(12, 22, 32, 52, 92)))
    expected = [(0, 0), (1, 1), (0, 0), (3, 0), (None, None)]
    assert rows("launches", "operator_call inputs") == expected
    (_, outer_shapes, outer), (_, inner_shapes, inner) = rows(
        "operator_inputs", "inputs shapes arguments"
    )
    assert parse(outer) == [Tensor("float16", (8, 3), (0, 1)), None, [2, -1], True, 0.0, UNKNOWN]
    assert parse(inner) == [[Tensor(None, (4,)), Tensor(None, (5, 6))], UNKNOWN]
    assert (outer_shapes, inner_shapes) == ("float16[8,3]", "([4], [5,6])")
    assert parse(outer)[0].bytes == 6


def test_shapes_that_cannot_be_read_are_left_out(read, tmp_path):
    events = [operator("odd", 10, 9, ["float"], [["s0"]]), *launched(12)]
    rows = read(pytorch_trace(tmp_path / "t.json", events))
    assert rows("launches", "operator inputs") == [("odd", None)]
