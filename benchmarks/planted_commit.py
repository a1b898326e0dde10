"""On a GPU: `bisect` among 64 commits of a CUDA program, of which one slows it by 3%."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

# The search is sure to meet the commit in the middle, so that is the one that does not build.
COMMITS, BROKEN, CULPRIT = 64, 32, 41

# The two kernels take equally long, so 6% more rounds in one are 3% of the whole.
SOURCE = """\
#include <cuda_runtime.h>

__global__ void smooth(float* x) {{
  float v = x[blockIdx.x * blockDim.x + threadIdx.x];
  for (int i = 0; i < 4000; ++i) v = v * 0.999f + 0.{commit:02}1f;
  x[blockIdx.x * blockDim.x + threadIdx.x] = v;
}}

__global__ void relax(float* x) {{
  float v = x[blockIdx.x * blockDim.x + threadIdx.x];
  for (int i = 0; i < {rounds}; ++i) v = v * 0.998f + 0.002f;
  x[blockIdx.x * blockDim.x + threadIdx.x] = v{semicolon}
}}

int main() {{
  const int blocks = 8192, threads = 256;
  float* x;
  if (cudaMalloc(&x, blocks * threads * sizeof(float))) return 1;
  cudaMemset(x, 0, blocks * threads * sizeof(float));
  for (int step = 0; step < 30; ++step) {{
    smooth<<<blocks, threads>>>(x);
    relax<<<blocks, threads>>>(x);
  }}
  return cudaDeviceSynchronize();
}}
"""


def write_history(folder: Path) -> list[str]:
    """Every commit changes the program, so that none shares a build."""

    def git(*words: str) -> str:
        who = "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid"
        return subprocess.check_output(["git", "-C", folder, *who, *words], text=True)

    folder.mkdir()
    git("init", "--quiet", "--initial-branch=main")
    (folder / "speed.yaml").write_text("programs: [{source: solver.cu}]\n")
    for commit in range(COMMITS + 1):
        rounds, semicolon = 4240 if commit >= CULPRIT else 4000, ";" * (commit != BROKEN)
        text = SOURCE.format(commit=commit, rounds=rounds, semicolon=semicolon)
        (folder / "solver.cu").write_text(text)
        git("add", "--all")
        git("commit", "--quiet", "--no-gpg-sign", "--message", f"Change {commit}")
    return [commit[:12] for commit in git("rev-list", "--reverse", "main").split()]


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="scripts/benchmark planted_commit", description=__doc__)
    parser.epilog = "Other arguments go to `warpmeter bisect`, such as --results DIR."
    _, others = parser.parse_known_args(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        commits = write_history(Path(scratch, "solver"))
        command = [sys.executable, "-m", "warpmeter", "bisect", commits[0], "main"]
        command += [f"{scratch}/solver/speed.yaml", "--fail-if", "total > 1.5%", "--until=tables"]
        started = time.perf_counter()
        command += ["--results", f"{scratch}/results", *others]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    print(done.stdout)
    answer = " ".join(done.stdout.split())
    checks = {
        "the commit": done.returncode == 0 and f"this commit: {commits[CULPRIT]}" in answer,
        "the kernel": "The kernel relax" in answer and "The kernel smooth" not in answer,
        "its instructions": "its instructions went" in answer,
    }
    found = ", ".join(f"{name}: {'right' if ok else 'WRONG'}" for name, ok in checks.items())
    print(f"{found}, in {time.perf_counter() - started:.0f} s")
    return 0 if all(checks.values()) else 1
