"""The tagger with a real PyTorch, on the CPU. The operator `own::kernel` stands for a kernel."""

import os
from importlib.util import find_spec

import pytest

from warpmeter.support.operator_inputs import UNKNOWN, Tensor

pytestmark = pytest.mark.skipif(not find_spec("torch"), reason="needs PyTorch")

MODEL = """
import torch
from kernel import kernel
class Block(torch.nn.Module):
    def __init__(self, label):
        super().__init__()
        self.label, self.scale = label, torch.nn.Parameter(torch.ones(4))
    def forward(self, x):
        return kernel(x * self.scale, self.label)
class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.ModuleList(map(Block, "abc"))
    def forward(self, x):
        for layer in self.layers[1:]:
            x = layer(x)
        return kernel(x, "net")
x = torch.ones(4, requires_grad=True)
"""
BLOCK_LINE, NET_LINE, NEXT_LINE = 9, 17, 19

KERNEL = """
import ctypes, os, torch
launch = ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"]).launch
@torch.library.custom_op("own::kernel", mutates_args=())
def kernel(x: torch.Tensor, label: str) -> torch.Tensor:
    launch(label.encode())
    return x.clone()
kernel.register_fake(lambda x, label: torch.empty_like(x))
kernel.register_autograd(
    lambda context, gradient: (kernel(gradient, context.label + "'"), None),
    setup_context=lambda ctx, inputs, output: setattr(ctx, "label", inputs[1]),
)
"""
WHOSE = ("operator", "module", "phase", "python_line")


@pytest.fixture
def trained(tagged, tmp_path):
    library = tmp_path / "site-packages"
    library.mkdir()
    (library / "kernel.py").write_text(KERNEL)
    path = os.pathsep.join([str(library), *filter(None, [os.environ.get("PYTHONPATH")])])
    return lambda rest: tagged(MODEL + rest, PYTHONPATH=path)


def test_a_backward_kernel_belongs_to_the_forward_that_made_it(trained):
    run = trained("""kernel(Net()(x), "loss").sum().backward()
class Descent(torch.optim.SGD):
    def step(self): kernel(x, "update")
Descent([x]).step()
""")
    assert run.one("b", *WHOSE) == ("own::kernel", "Net.layers.1", "forward", BLOCK_LINE)
    assert run.one("c'", *WHOSE) == ("own::kernel", "Net.layers.2", "backward", BLOCK_LINE)
    assert run.one("net'", *WHOSE) == ("own::kernel", "Net", "backward", NET_LINE)
    assert run.one("loss'", *WHOSE) == ("own::kernel", None, "backward", NEXT_LINE)
    assert run.one("update", *WHOSE) == ("own::kernel", "Descent", "optimizer", NEXT_LINE + 2)
    assert run.findings == {}


def test_a_checkpoint_is_recomputed_under_the_names_of_its_forward(trained):
    run = trained("""from torch.utils.checkpoint import checkpoint
class Saving(torch.nn.Module):
    def __init__(self, label):
        super().__init__()
        self.label, self.block = label, Block(label)
    def forward(self, reentrant):
        region = lambda x: kernel(self.block(x), self.label + "-plain").square()
        return checkpoint(region, x, use_reentrant=reentrant)
for reentrant in (True, False): Saving(str(reentrant))(reentrant).sum().backward()
want_names = ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"]).want_names
late = Saving("late"); want_names(0); y = late(True); want_names(1)
y.sum().backward(); late(True).sum().backward()
""")

    def seen(label):
        return [(row["module"], row["phase"], row["python_line"]) for row in run.launches[label]]

    for kind in ("True", "False"):
        phases = ("forward", "recompute")
        assert seen(kind) == [("Saving.block", phase, BLOCK_LINE) for phase in phases]
        assert seen(f"{kind}-plain") == [("Saving", phase, NEXT_LINE + 6) for phase in phases]
        assert seen(f"{kind}'") == [("Saving.block", "backward", BLOCK_LINE)]
    recomputed = [module for module, phase, _ in seen("late") if phase == "recompute"]
    assert recomputed == [None, "Saving.block"]


def test_a_launch_has_the_arguments_of_its_operator(trained):
    run = trained("""from typing import Optional
@torch.library.custom_op("own::twice", mutates_args=())
def twice(a: torch.Tensor, many: list[torch.Tensor], none: Optional[torch.Tensor], pair: list[int],
          flag: bool, zero: float, rate: float) -> None:
    launch(b"twice"); kernel(many[0], "inside"); launch(b"twice")
wide = torch.ones(1, 3, dtype=torch.bfloat16).expand(5, 3)
for n in (2, 7): twice(wide, [torch.ones(n, 4).t()] * 300, None, [2, -1], True, 0.0, 0.1 * n)
kernel(x.detach().to_sparse(), "sparse")
""")
    wide, turned = Tensor("bfloat16", (5, 3), (0, 1)), Tensor("float32", (4, 7), (1, 4))
    assert [row["continues"] for row in run.launches["twice"]] == [False, True, False, True]
    expected = [wide, [turned] * 300, None, [2, -1], True, 0.0, UNKNOWN]
    assert [row["arguments"] for row in run.launches["twice"][2:]] == [expected] * 2
    assert run.launches["inside"][1]["arguments"] == [turned, None]
    assert run.launches["sparse"][0]["arguments"] == [UNKNOWN, None]


def test_a_compiled_kernel_has_the_arguments_that_inductor_gave_it(trained):
    run = trained(f"""class Kernel:
    def run(self, *args, stream): (lambda: args and launch(b"fused"))()
code = "# Source Nodes: [], Original ATen: [aten.add]\\nKernel().run(x, 4, 0.5, stream=0)"
with open("c{"a" * 51}.py", "w") as file: file.write(code)
exec(compile(code, file.name, "exec"))
""")
    (row,) = run.launches["fused"]
    assert row["operator"] == "aten::add"
    assert row["arguments"] == [Tensor("float32", (4,), (1,)), 4, UNKNOWN]


def test_compiled_code_keeps_its_modules_and_is_traced_once(trained):
    run = trained("""model = torch.compile(Net(), fullgraph=True)
for _ in range(3): model(x).sum().backward()
print(torch._dynamo.utils.counters["stats"]["unique_graphs"])
""")
    assert run.printed == "1\n"
    assert run.one("c", *WHOSE) == ("own::kernel", "Net.layers.2", "forward", BLOCK_LINE)
    assert run.one("net", *WHOSE) == ("own::kernel", "Net", "forward", NET_LINE)
    assert run.one("c'", "module", "phase") == ("Net", "backward")
    assert run.findings == {}


def test_nodes_made_while_names_were_off_get_none_rather_than_a_neighbours(trained):
    run = trained("""want_names = ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"]).want_names
y = Block("seen")(x) * 2
want_names(0)
z = kernel(y, "unseen")
want_names(1)
z.sum().backward()
""")
    assert run.one("seen'", "module", "python_line") == ("Block", BLOCK_LINE)
    assert run.one("unseen'", *WHOSE) == ("own::kernel", None, "backward", None)


def test_names_stay_the_same_through_long_inference_and_back(trained):
    run = trained("""net = Net()
with torch.no_grad():
    for _ in range(21_000): x + x
    net(x)
Block("later")(x.view(4)).sum().backward()
""")
    assert run.one("c", *WHOSE) == ("own::kernel", "Net.layers.2", "forward", BLOCK_LINE)
    assert run.one("later'", *WHOSE) == ("own::kernel", "Block", "backward", BLOCK_LINE)


def test_stacks_that_differ_in_one_frame_get_their_own_names(trained):
    run = trained("""class Built(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = Block("built"); self.inner(x)
class Holder(torch.nn.Module):
    def forward(self, name):
        setattr(self, name, Block(name)); getattr(self, name)(x); delattr(self, name)
class Closing(torch.optim.SGD):
    def step(self, closure): closure(); kernel(x, "update")
Built(); holder = Holder()
for name in ("one", "two"): holder(name)
Closing([x]).step(lambda: Block("closure")(x))
""")
    seen = [run.one(label, "module", "phase") for label in ("one", "two", "closure", "update")]
    assert seen == [
        *(("Holder.one", "forward"), ("Holder.two", "forward")),
        *(("Block", "forward"), ("Closing", "optimizer")),
    ]
    assert run.one("built", "module") == (None,)
