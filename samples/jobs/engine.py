"""serve.py's engine: it prefills eagerly, and decodes each batch size in a CUDA graph."""

import contextlib
import json
import queue
import time
from pathlib import Path

import torch
import torch.nn as nn
import torch.nn.functional as F

GPU = Path("/dev/nvidiactl").exists()
DEV = "cuda" if GPU else "cpu"
D, H, L, V, T, SLOTS = (2048, 16, 12, 32000, 768, 32) if GPU else (64, 4, 1, 500, 768, 32)
BUCKETS = [1, 2, 4, 8, 16, 32]


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.n1, self.n2 = nn.RMSNorm(D), nn.RMSNorm(D)
        self.qkv, self.o = nn.Linear(D, 3 * D, bias=False), nn.Linear(D, D, bias=False)
        self.up, self.down = nn.Linear(D, 6 * D, bias=False), nn.Linear(3 * D, D, bias=False)
        self.register_buffer("k", torch.zeros(SLOTS, H, T, D // H))
        self.register_buffer("v", torch.zeros(SLOTS, H, T, D // H))

    def forward(self, x, slot, pos, mask):
        B, S, _ = x.shape
        q, k, v = self.qkv(self.n1(x)).view(B, S, 3, H, -1).permute(2, 0, 3, 1, 4)
        if mask is None:
            self.k[slot, :, :S], self.v[slot, :, :S] = k[0], v[0]
            y = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        else:
            self.k[slot, :, pos], self.v[slot, :, pos] = k[:, :, 0], v[:, :, 0]
            y = F.scaled_dot_product_attention(q, self.k[:B], self.v[:B], attn_mask=mask)
        x = x + self.o(y.transpose(1, 2).reshape(B, S, D))
        g, u = self.up(self.n2(x)).chunk(2, -1)
        return x + self.down(F.silu(g) * u)


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.emb, self.head = nn.Embedding(V, D), nn.Linear(D, V, bias=False)
        self.layers = nn.ModuleList(Layer() for _ in range(L))

    def forward(self, ids, slot, pos=None):
        mask = None if pos is None else (torch.arange(T, device=DEV) <= pos[:, None])[:, None, None]
        x = self.emb(ids)
        for layer in self.layers:
            x = layer(x, slot, pos, mask)
        return self.head(x[:, -1])


def sample(logits):
    probs = torch.softmax(logits.float(), -1)
    return probs.div_(torch.empty_like(probs).exponential_()).argmax(-1).tolist()


@torch.inference_mode()
def run(inbox, outbox, logpath):
    torch.backends.cuda.enable_cudnn_sdp(False)
    with torch.device(DEV):
        model = Model().to(torch.bfloat16)
        ids, pos, slots = (
            torch.zeros(SLOTS, 1, dtype=torch.long),
            torch.zeros(SLOTS, dtype=torch.long),
            torch.arange(SLOTS),
        )
    graphs, outs = {}, {}
    for b in reversed(BUCKETS):
        outs[b] = model(ids[:b], slots[:b], pos[:b])
        if GPU:
            graphs[b] = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graphs[b]):
                outs[b] = model(ids[:b], slots[:b], pos[:b])
    sample(model(torch.zeros(1, 256, dtype=torch.long, device=DEV), 0))
    outbox.put(("ready", None))
    running, log = {}, Path(logpath).open("w", buffering=1)  # noqa: SIM115
    while True:
        t0 = time.time()
        req = 0
        if len(running) < SLOTS:
            with contextlib.suppress(queue.Empty):
                req = inbox.get(block=not running)
        if req is None:
            break
        t1 = time.time()
        if req:
            slot = min(set(range(SLOTS)) - set(running))
            tok = sample(model(torch.tensor([req["prompt"]], device=DEV), slot))
            running[slot] = dict(req, out=tok, pos=len(req["prompt"]))
            kind, n = "prefill", len(req["prompt"])
        else:
            b = next(b for b in BUCKETS if b > max(running))
            ids[:b].copy_(
                torch.tensor([running[s]["out"][-1:] if s in running else [0] for s in range(b)])
            )
            pos[:b].copy_(
                torch.tensor([running[s]["pos"] if s in running else 0 for s in range(b)])
            )
            if GPU:
                graphs[b].replay()
            toks = sample(outs[b])
            for s, r in list(running.items()):
                r["out"].append(toks[s])
                r["pos"] += 1
                if len(r["out"]) >= r["max_tokens"]:
                    outbox.put((r["id"], running.pop(s)["out"]))
            kind, n = "decode", b
        log.write(json.dumps([kind, n, t0, t1, time.time()]) + "\n")
    log.close()
