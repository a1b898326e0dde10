"""Real models with one known fault each, beside their fixes.

    warpmeter advise --python --steps 3 -- python jobs.py bert         # or: bert fixed
    python jobs.py bert TRACE.json

The second prints the faulty and the fixed step's times, and writes torch.profiler's trace of three
faulty steps. Without a job, it lists them. Weights are random, so nothing is downloaded.
It needs transformers, torchvision and timm.
"""

import statistics
import sys
import time
from functools import partial
from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional

DEVICE, BF16 = "cuda", torch.bfloat16
# The fault's code, and the setting that has it. The fixed job keeps that setting's default.
EAGER = "unfused-attention", {"attention": "eager"}
NCHW = "layout-conversions", {"layout": torch.contiguous_format}
FOREACH = "unfused-optimizer", {"update": {"foreach": True}}
LOOP = "unfused-optimizer", {"update": {"foreach": False}}
CHECKPOINTS = "recomputation", {"checkpoints": {"use_reentrant": False}}
REENTRANT = "recomputation", {"checkpoints": {"use_reentrant": True}}
FP32 = "fp32-matmul", {"precision": "highest"}
NO_GRAPH = "launch-bound", {"graph": False}
ODD = "unaligned-sizes", {"multiple": 1}
GELU = "unfused-elementwise", {"gelu": "gelu_new"}
MASTERS = "type-conversions", {"weights": torch.float32, "autocast": True}
PAGEABLE = "pageable-copies", {"host": "pageable"}
ITEM = "needless-synchronization", {"log": float}


def text(kind, head, shape, *, attention="sdpa", multiple=64, gelu="gelu_pytorch_tanh", **given):
    import transformers

    config = transformers.AutoConfig.for_model(kind, **given.pop("config", {}))
    config.vocab_size += -config.vocab_size % multiple
    config.use_cache = False
    for name in ("hidden_act", "activation_function"):
        if getattr(config, name, None) == "gelu_new":
            setattr(config, name, gelu)
    auto = getattr(transformers, f"AutoModel{head}")
    model = auto.from_config(config, attn_implementation=attention)
    if checkpoints := given.pop("checkpoints", None):
        model.gradient_checkpointing_enable(checkpoints)
    tokens = torch.randint(5, 1000, shape)

    def run():
        if not model.training:
            return model(tokens)[0]
        if head:
            return model(tokens, labels=tokens).loss
        return model(tokens)[0][:, 0].float().square().mean()

    return step_of(model, run, **given)


def images(name, batch, side=224, *, layout=torch.channels_last, host=None, **given):
    if name.startswith("timm/"):
        import timm

        timm.layers.set_fused_attn(given.pop("attention", "sdpa") == "sdpa")
        model = timm.create_model(name.removeprefix("timm/"), **given.pop("config", {}))
        model.set_grad_checkpointing(bool(given.pop("checkpoints", None)))
    else:
        import torchvision

        model = torchvision.models.get_model(name, **given.pop("config", {}))
    model.to(memory_format=layout)
    inputs = torch.randn(batch, 3, side, side, dtype=given.get("weights"))
    inputs, labels = inputs.to(memory_format=layout), torch.randint(10, (batch,))
    if host:
        inputs = inputs.cpu().pin_memory() if host == "pinned" else inputs.cpu()

    def run():
        scores = model(inputs.to(DEVICE, non_blocking=host == "pinned"))
        return functional.cross_entropy(scores, labels) if model.training else scores

    return step_of(model, run, **given)


class UNet(nn.Module):
    def __init__(self, outer, inner, depth):
        super().__init__()
        self.down = self.block(outer, inner)
        if depth:
            self.below = nn.Sequential(nn.MaxPool2d(2), UNet(inner, 2 * inner, depth - 1))
            self.rise = nn.ConvTranspose2d(2 * inner, inner, 2, 2)
            self.up = self.block(2 * inner, inner)

    @staticmethod
    def block(*sizes):
        def layer(given, made):
            return nn.Conv2d(given, made, 3, 1, 1, bias=False), nn.BatchNorm2d(made), nn.ReLU()

        return nn.Sequential(*layer(*sizes), *layer(sizes[1], sizes[1]))

    def forward(self, x):
        x = self.down(x)
        return self.up(torch.cat([x, self.rise(self.below(x))], 1)) if hasattr(self, "up") else x


def segments(batch, side, *, layout=torch.channels_last):
    model = nn.Sequential(UNet(3, 64, 4), nn.Conv2d(64, 8, 1)).to(memory_format=layout)
    inputs = torch.randn(batch, 3, side, side).to(memory_format=layout)
    labels = torch.randint(8, (batch, side, side))
    return step_of(model, lambda: functional.cross_entropy(model(inputs), labels))


def step_of(model, run, *, train=True, weights=None, autocast=None, graph=False, **given):
    model.train(train).to(weights)
    update = given.get("update", {"fused": True, "capturable": graph})
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5, **update)
    mixed = weights is None if autocast is None else autocast

    def step():
        torch.set_float32_matmul_precision(given.get("precision", "high"))
        with torch.set_grad_enabled(train), torch.autocast(DEVICE, BF16, mixed, not graph):
            result = run()
        if train:
            result.backward()
            for weight in model.parameters() if "log" in given else ():
                given["log"](weight.grad.norm())
            optimizer.step()
            optimizer.zero_grad()

    return graphed(step) if graph else step


def graphed(step):
    graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        step()
        step()
    with torch.cuda.graph(graph, stream=side):
        step()
    # The graph uses the step's tensors, which must outlive it.
    return lambda kept=step: graph.replay()


def decoder(kind, head, shape, width, layers, **given):
    sizes = {"hidden_size": width, "intermediate_size": 4 * width, "num_hidden_layers": layers}
    heads = {"num_attention_heads": width // 128, "num_key_value_heads": width // 512}
    return text(kind, head, shape, config=sizes | heads | {"vocab_size": 32000}, **given)


LM, SERVE, FULL = "ForCausalLM", {"train": False, "weights": BF16}, {"weights": torch.float32}
TUNING = {
    "bert": (EAGER, partial(text, "bert", "", (32, 512))),
    "llama-prefill": (EAGER, partial(decoder, "llama", "", (4, 2048), 2048, 8, **SERVE)),
    "vit-384": (EAGER, partial(images, "timm/vit_small_patch16_384", 64, 384)),
    "resnet50": (NCHW, partial(images, "resnet50", 128)),
    "vgg16-serve": (NCHW, partial(images, "vgg16", 128, **SERVE)),
    "mobilenet": (NCHW, partial(images, "mobilenet_v2", 256)),
    "unet": (NCHW, partial(segments, 16, 256)),
    "llama-foreach": (FOREACH, partial(decoder, "llama", LM, (2, 1024), 2048, 6)),
    "bert-loop": (LOOP, partial(text, "bert", "", (16, 128))),
    "qwen-checkpoints": (CHECKPOINTS, partial(decoder, "qwen2", "", (8, 1024), 2048, 4)),
    "roberta-reentrant": (REENTRANT, partial(text, "roberta", "", (64, 256))),
    "vit-fp32": (FP32, partial(images, "vit_b_16", 24, **FULL)),
    "resnet50-single": (NO_GRAPH, partial(images, "resnet50", 1, graph=True, **SERVE)),
    "resnet18-small": (NO_GRAPH, partial(images, "resnet18", 64, 128, graph=True)),
    "vit-serve": (NO_GRAPH, partial(images, "timm/vit_base_patch16_224", 8, graph=True, **SERVE)),
    "gpt2-vocabulary": (ODD, partial(text, "gpt2", LM, (8, 1024))),
    "gpt2-gelu": (GELU, partial(text, "gpt2", "", (32, 1024), **SERVE)),
    "llama-masters": (MASTERS, partial(decoder, "llama", "", (1, 512), 4096, 4, **SERVE)),
    "resnet18-pageable": (PAGEABLE, partial(images, "resnet18", 256, host="pinned", **SERVE)),
    "resnet50-item": (ITEM, partial(images, "resnet50", 96, log=torch.detach)),
}
# Chosen before any job ran. No rule or constant may be set with these in view.
HELD_OUT = {
    "opt": (EAGER, partial(text, "opt", "", (8, 1024))),
    "electra-serve": (EAGER, partial(text, "electra", "", (256, 512), **SERVE)),
    "resnext": (NCHW, partial(images, "timm/resnext26ts", 128, 256)),
    "mistral-foreach": (FOREACH, partial(decoder, "mistral", "", (1, 1024), 3072, 3)),
    "deit-checkpoints": (CHECKPOINTS, partial(images, "timm/deit_base_patch16_224", 96)),
    "mixer-fp32": (FP32, partial(images, "timm/mixer_b16_224", 64, train=False, **FULL)),
    "efficientnet-serve": (NO_GRAPH, partial(images, "efficientnet_b0", 16, graph=True, **SERVE)),
    "roberta-vocabulary": (ODD, partial(text, "roberta", "ForMaskedLM", (32, 256))),
    "albert-gelu": (GELU, partial(text, "albert", "", (8, 512), **SERVE)),
    "deit-pageable": (
        PAGEABLE,
        partial(images, "timm/deit_small_patch16_224", 128, host="pinned", **SERVE),
    ),
}
JOBS = TUNING | HELD_OUT


def build(name, fixed):
    (_, fault), make = JOBS[name]
    with torch.device(DEVICE):
        return make() if fixed else make(**fault)


def burst_ms(step, steps):
    """By CUDA events, after one step in which the host gains its lead."""
    events = [torch.cuda.Event(enable_timing=True) for _ in range(1 + steps)]
    for event in events:
        step()
        event.record()
    torch.cuda.synchronize()
    return [before.elapsed_time(after) for before, after in pairwise(events)]


def steps_ms(*forms):
    """Each form's steps. The forms take turns, and short steps are timed more often."""
    times = [burst_ms(step, 3) for step in forms]
    for _ in range(3 if min(map(min, times)) < 15 else 1):
        for step, own in zip(forms, times, strict=True):
            own += burst_ms(step, min(max(3, int(30 / min(own))), 20))
    return times


def trace(step, path, steps=3, **options):
    schedule = torch.profiler.schedule(wait=0, warmup=1, active=steps, repeat=1)
    with torch.profiler.profile(schedule=schedule, **{"record_shapes": True} | options) as profiler:
        for _ in range(1 + steps):
            step()
            profiler.step()
    profiler.export_chrome_trace(str(path))


if __name__ == "__main__":
    if len(sys.argv) == 1:
        print("\n".join(f"{name},{job[0][0]},{name in HELD_OUT:d}" for name, job in JOBS.items()))
        sys.exit()
    job, last = sys.argv[1], sys.argv[-1]
    step = build(job, last == "fixed")
    if last.endswith(".json"):
        print(*(f"{statistics.median(ms):.3f}" for ms in steps_ms(step, build(job, True))), sep=",")
        trace(step, last)
    else:
        until = time.monotonic() + 10
        while time.monotonic() < until:
            step()
