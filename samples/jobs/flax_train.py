"""Trains a small GPT in Flax. Usage: flax_train.py [bf16] [nosync]"""

import sys
import time

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax.training import train_state

gpu = jax.default_backend() == "gpu"
B, S, D, V, L = (32, 256, 512, 8192, 3) if gpu else (2, 16, 64, 100, 1)
STEPS = 100
dtype = jnp.bfloat16 if "bf16" in sys.argv else jnp.float32


class Block(nn.Module):
    @nn.compact
    def __call__(self, x, mask):
        x = x + nn.MultiHeadDotProductAttention(8, dtype=dtype)(
            nn.LayerNorm(dtype=dtype)(x), mask=mask
        )
        return x + nn.Dense(D, dtype=dtype)(
            nn.gelu(nn.Dense(4 * D, dtype=dtype)(nn.LayerNorm(dtype=dtype)(x)))
        )


class GPT(nn.Module):
    @nn.compact
    def __call__(self, ids):
        x = nn.Embed(V, D, dtype=dtype)(ids)
        for _ in range(L):
            x = Block()(x, nn.make_causal_mask(ids))
        return nn.Dense(V, dtype=dtype)(x)


@jax.jit
def train_step(state, batch):
    def loss_fn(params):
        logits = state.apply_fn(params, batch[:, :-1]).astype(jnp.float32)
        return optax.softmax_cross_entropy_with_integer_labels(logits, batch[:, 1:]).mean()

    loss, grads = jax.value_and_grad(loss_fn)(state.params)
    return state.apply_gradients(grads=grads), loss


model = GPT()
init = jax.jit(
    lambda k: train_state.TrainState.create(
        apply_fn=model.apply, params=model.init(k, jnp.zeros((B, S), int)), tx=optax.adamw(3e-4)
    )
)
state = init(jax.random.key(0))
rng, t, losses = np.random.default_rng(0), [], []
for step in range(STEPS):
    batch = rng.integers(0, V, (B, S + 1), dtype=np.int32)
    state, loss = train_step(state, batch)
    losses.append(loss if "nosync" in sys.argv else float(loss))
    if step == 9:
        loss.block_until_ready()
        t0 = time.perf_counter()
loss.block_until_ready()
print(f"step: {1e3 * (time.perf_counter() - t0) / (STEPS - 10):.3f} ms")
