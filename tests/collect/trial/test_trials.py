"""Trials of real PyTorch jobs, on the CPU."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from statistics import median

import pytest

from warpmeter.analyses.trials.agreement import agreement
from warpmeter.analyses.trials.savings import step_ns
from warpmeter.collect.python.environment import STARTUP
from warpmeter.collect.request import Invocation, Request
from warpmeter.collect.trial.environment import trial_environment
from warpmeter.collect.trial.report import Report
from warpmeter.collect.trial.turns import take_turns
from warpmeter.experiment.cell import Cell

pytestmark = pytest.mark.skipif(not find_spec("torch"), reason="needs PyTorch")

MODEL = """import atexit, functools, signal, torch
from torch import nn
from torch.utils.checkpoint import checkpoint
# Inductor would take a minute.
torch.compile = functools.partial(torch.compile, backend="eager")
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), nn.Flatten(), nn.Linear(288, 4))
    def forward(self, x):
        return checkpoint(self.body, x, use_reentrant=False)
net, data = Net(), torch.utils.data.TensorDataset(torch.randn(160, 3, 8, 8), torch.arange(160) % 4)
"""
TRAINING = f"""{MODEL}optimizer = torch.optim.AdamW(net.parameters())
for images, labels in torch.utils.data.DataLoader(data, batch_size=8, shuffle=True):
    loss = nn.functional.cross_entropy(net(images), labels)
    optimizer.zero_grad(), loss.backward(), optimizer.step()
"""
INFERENCE = f"""{MODEL}with torch.inference_mode():
    for images in data.tensors[0].split(8):
        net(images)
"""
# It is first called in an evaluation. Every second input is one that it made.
FED_BACK = f"""{MODEL}optimizer = torch.optim.AdamW(net.parameters())
images = data.tensors[0][:8]
with torch.no_grad():
    for _ in range(3): net(images)
for step in range(20):
    scores = net(images + scores.detach().mean() if step % 2 else images)
    optimizer.zero_grad(), scores.square().mean().backward(), optimizer.step()
    if step == 9:
        net(images)
"""
# A CUDA graph fails where a tensor lives on until the next search for garbage.
FREEING = f"""{MODEL}import gc, weakref
gc.disable()
optimizer = torch.optim.AdamW(net.parameters())
def step():
    scores = net(data.tensors[0][:8])
    scores.sum().backward(), optimizer.step()
    return weakref.ref(scores)
for _ in range(20):
    assert step()() is None
"""
# Two trials share its four threads from the end of its first step until its turn.
THREADED = f"""import torch
torch.set_num_threads(4)
seen = []
{TRAINING}    seen.append(torch.get_num_threads())
    assert seen == ([2] * 4 + [4] * 16)[: len(seen)], seen
"""
# The loop knows the model by another name than its caller does.
IN_A_CLASS = f"""{MODEL}class Agent:
    def fit(self):
        for _ in range(20):
            self.policy(data.tensors[0][:8])
def main(network):
    agent = Agent()
    agent.policy = network
    agent.fit()
library = Agent()
library._modules = {{"models"}}
main(globals().pop("net"))
"""
# A part of it is called first, as to find a shape, and another part is a script.
IN_PARTS = f"""{MODEL}net.body[1] = torch.jit.script(net.body[1])
net.body[0](data.tensors[0][:1])
layers = nn.ModuleList([nn.Linear(4, 4)])
optimizer = torch.optim.AdamW(net.parameters())
for images in data.tensors[0].split(8):
    layers[0](net(images)).sum().backward(), optimizer.step()
"""
SAVING = f"""{MODEL}optimizer = torch.optim.AdamW(net.parameters())
from safetensors.torch import load_file, save_file
def save(when, *_):
    print("saved", when, flush=True)
    torch.save(net.state_dict(), "model.pt")
    save_file(net.state_dict(), "model.safetensors")
    assert load_file("model.safetensors").keys() == net.state_dict().keys()
atexit.register(save, "at exit")
signal.signal(signal.SIGTERM, save)
try:
    for step in range(1000):
        net(data.tensors[0][:8]).sum().backward(), optimizer.step()
        step == 2 and save("in the loop")
    save("at the end")
finally:
    save("finally")
"""
# As in Transformers. The first token of each length takes 30 ms more, as cuDNN's plans do. The
# prompt takes 200 ms, which is 5 for each token.
GENERATION = """import time
planned = set()
class LogitsProcessorList:
    def __call__(self, tokens, scores): return scores
class StoppingCriteriaList:
    def __call__(self): return False
class GenerationMixin:
    def generate(self, images):
        time.sleep(0.2)
        for length in range(40):
            time.sleep(0.03 * (length not in planned)), planned.add(length)
            LogitsProcessorList()(images, self(images)), StoppingCriteriaList()()
"""
GENERATOR = f"""{MODEL}from transformers.generation.utils import GenerationMixin
net.__class__ = type("Generator", (Net, GenerationMixin), {{}})
"""
ONCE = f"{GENERATOR}net.generate(data.tensors[0][:1])"
TWICE = f"{GENERATOR}for _ in range(2): net.generate(data.tensors[0][:1])"
THRICE = TWICE.replace("range(2)", "range(3)")
WRAPS = "def apply(job, model):\n    call = model.call\n    model.call = lambda x: {}\n"
OWN = {
    "scales.py": WRAPS.format("1.5 * call(x)"),
    "nan.py": WRAPS.format("call(x) * float('nan')"),
    "raises.py": WRAPS.format("1 / 0"),
    "skips.py": "import torch\ntorch.optim.AdamW.step = lambda self: None",
    "idle.py": "",
    "probe.py": """
def missed(job):
    net, (optimizer,), (loader,) = job.models[0].module, job.optimizers, job.loaders
    seen = []
    net.body[3].register_forward_hook(lambda *given: seen.append(given[2].dtype))
    net.body[0].register_forward_hook(lambda *given: seen.append("forward"))
    job.models[0].call(job.torch.ones(1, 3, 8, 8)).sum().backward()
    last = net.body[0].weight.is_contiguous(memory_format=job.torch.channels_last)
    workers = min(loader.value.num_workers, 1)
    return f"{seen} {last} {optimizer.value.defaults['fused']} {workers}"
""",
}
ON_A_CPU = ("autocast", "channels_last", "compile", "fused_optimizer", "loader", "no_checkpointing")
ALL_SEEN = "+".join([*(fix for fix in ON_A_CPU if fix != "compile"), "probe.py"])
CASES = [
    *((job, "none", repeat) for job in (TRAINING, INFERENCE, FED_BACK) for repeat in range(3)),
    (FED_BACK, "autocast", 0),
    *((TRAINING, fix, 0) for fix in (*ON_A_CPU, *OWN, ALL_SEEN)),
    *((INFERENCE, fix, 0) for fix in ("autocast", "scales.py", "fused_optimizer")),
    (SAVING, "raises.py", 0),
    *((job, "none", 0) for job in (ONCE, TWICE, THRICE, FREEING, THREADED, IN_A_CLASS, IN_PARTS)),
]


def trial(folder, job, fixes="none", repeat=0, command=(sys.executable,)):
    library = {"transformers/__init__.py": "", "transformers/generation/utils.py": GENERATION}
    for name, text in {"train.py": job, **OWN, **(library if "generate" in job else {})}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    request = Request(cell=Cell(program="train", cupti="13.0", fixes=fixes), repeat=repeat)
    return request, Invocation((*command, "train.py"), folder, {"OMP_NUM_THREADS": "1"})


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folders = {case: tmp_path_factory.mktemp("trial") for case in CASES}
    for case, folder in folders.items():
        orders = trial_environment(*trial(folder, *case), folder, side_by_side=2)["WARPMETER_TRIAL"]
        (folder / "orders.json").write_text(orders)
    path = os.pathsep.join([str(STARTUP), os.environ.get("PYTHONPATH", "")])
    command = [sys.executable, Path(__file__).with_name("forks.py"), *folders.values()]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, check=True, timeout=300)
    assert not (folders[SAVING, "raises.py", 0] / "model.pt").exists()
    return {
        case: Report.model_validate(json.loads((folder / "report.json").read_text()))
        for case, folder in folders.items()
    }


# One test, since each worker of a parallel test run would make the fixture again.
def test_fixes_on_real_pytorch(reports):
    def agreed(job, fix):
        assert reports[job, fix, 0].failure is None
        baselines = [reports[job, "none", repeat].model_dump() for repeat in range(3)]
        return agreement([reports[job, fix, 0].model_dump()], baselines)

    baseline = reports[TRAINING, "none", 0]
    assert (baseline.step, baseline.steps) == ("one update by AdamW", 20)
    assert reports[INFERENCE, "none", 0].step == "one call of net at train.py:15"
    workers = max(1, min(8, len(os.sched_getaffinity(0)) - 1))
    assert {offer.fix: "".join(offer.lines) for offer in baseline.offers if not offer.unfit} == {
        "autocast": "around the call of net at train.py:15: "
        'with torch.autocast("cpu", torch.bfloat16):\n'
        "after that block: .float() on any bfloat16 tensors from net",
        "channels_last": "before train.py:14: net.to(memory_format=torch.channels_last)",
        "compile": "before train.py:14: net.forward = torch.compile(net.forward)",
        "fused_optimizer": "in AdamW(...) at train.py:13: fused=True",
        "loader": "in DataLoader(...) at train.py:14: "
        f"num_workers={workers}, persistent_workers=True",
        "no_checkpointing": "in forward at train.py:10: f(x), in place of checkpoint(f, x)",
    }

    # Each takes effect. With checkpointing, the backward pass starts the forward pass again.
    assert reports[TRAINING, "probe.py", 0].missed == (
        "probe.py: ['forward', torch.float32, 'forward'] False None 0",
    )
    assert reports[TRAINING, ALL_SEEN, 0].missed == (
        "probe.py: ['forward', torch.bfloat16] True True 1",
    )
    assert reports[TRAINING, "compile", 0].missed == ()
    assert reports[INFERENCE, "fused_optimizer", 0].missed

    assert [fix for fix in ON_A_CPU if agreed(TRAINING, fix).is_wrong] == []
    assert not agreed(INFERENCE, "autocast").is_wrong
    assert agreed(TRAINING, "idle.py").difference == 0
    assert agreed(INFERENCE, "scales.py").difference == pytest.approx(0.5)
    for job, fix in ((TRAINING, "scales.py"), (TRAINING, "nan.py"), (TRAINING, "skips.py")):
        assert agreed(job, fix).is_wrong, fix
    assert reports[TRAINING, "raises.py", 0].failure == "ZeroDivisionError: division by zero"

    lines = {offer.fix: offer.lines for offer in reports[FED_BACK, "none", 0].offers}
    assert "at train.py:16, train.py:18, train.py:21: with" in lines["autocast"][0]
    assert lines["compile"][0].startswith("before train.py:17: net.")
    lines = {offer.fix: offer.lines for offer in reports[IN_A_CLASS, "none", 0].offers}
    assert lines["compile"][0].startswith("before train.py:15: self.policy.forward = ")
    lines = {offer.fix: offer.lines for offer in reports[IN_PARTS, "none", 0].offers}
    assert [line.split()[2] for line in lines["compile"]] == ["net.forward", "layers[0].forward"]
    assert lines["no_checkpointing"]
    assert reports[FED_BACK, "autocast", 0].inputs != reports[FED_BACK, "none", 0].inputs
    assert not agreed(FED_BACK, "autocast").other_data

    assert [reports[job, "none", 0].failure for job in (FREEING, THREADED)] == [None, None]

    once, twice, thrice = (reports[job, "none", 0] for job in (ONCE, TWICE, THRICE))
    assert median(twice.durations_ns) < 30e6 < median(once.durations_ns)
    assert twice.step == "one token of generate, without the prompt"
    assert thrice.step == "one token of generate, averaged over whole calls"
    assert step_ns(thrice.durations_ns, thrice.block_steps) > 5e6
    assert "first call, which can be slower" in once.step


def test_no_closing_code_runs_and_the_checkpoint_stays(tmp_path):
    for name in (names := ("model.pt", "model.safetensors")):
        (tmp_path / name).write_text("good")
    # As many a launch script does, this replaces PYTHONPATH.
    command = ("env", f"PYTHONPATH={os.environ.get('PYTHONPATH', '')}", sys.executable)
    (outcome,) = take_turns([trial(tmp_path, SAVING, command=command)], {})

    assert outcome.report.failure is None
    assert outcome.printed["stdout.txt"] == b"saved in the loop\n"
    assert [(tmp_path / name).read_text() for name in names] == ["good", "good"]
