"""Where the workflow, the samples and the manual are: in the wheel, or in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_BUNDLE = _PACKAGE / "bundle"

ROOT = _BUNDLE if _BUNDLE.is_dir() else _PACKAGE.parents[1]
SNAKEFILE = ROOT / "Snakefile"
PROFILES = ROOT / "profiles"
SAMPLES = ROOT / "samples"
EXPERIMENTS = ROOT / "experiments"
DEMO = EXPERIMENTS / "demo.yaml"
DOCS = ROOT / "docs"
RECORDINGS = ROOT / "recordings"
# The collectors that `scripts/wheel` has put in, under the names that they would have in the cache.
PREBUILT = _BUNDLE / "native"
