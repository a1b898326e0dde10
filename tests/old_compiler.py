"""RHEL 8's g++ and C library, the oldest that the manual claims, from conda-forge."""

import asyncio
import os
import platform
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from warpmeter.collect.injection import NATIVE
from warpmeter.support.model import digest
from warpmeter.toolchains.cache import cache_root, cached_folder
from warpmeter.toolchains.cupti import find_cupti
from warpmeter.toolchains.native import build_library

GXX, GLIBC = "8.5.0", "2.28"
# Solving for them, and unpacking the C compiler that they depend on, would take four times as long.
PACKAGES = (
    f"linux-64/gxx_impl_linux-64-{GXX}-hef569ad_19.tar.bz2",
    f"linux-64/libstdcxx-devel_linux-64-{GXX}-ha5d7ed8_19.tar.bz2",
    f"linux-64/libgcc-devel_linux-64-{GXX}-ha5d7ed8_19.tar.bz2",
    f"noarch/sysroot_linux-64-{GLIBC}-h4ee821c_9.conda",
    "noarch/kernel-headers_linux-64-4.18.0-he073ed8_9.conda",
)


async def _fetch(folder):
    import rattler
    from rattler.package_streaming import download_and_extract

    channel = rattler.Channel(os.environ.get("WARPMETER_CONDA_CHANNEL") or "conda-forge").base_url
    parts = {name: folder / Path(name).name for name in PACKAGES}
    client = rattler.Client()
    await asyncio.gather(
        *(download_and_extract(client, channel + n, at) for n, at in parts.items())
    )
    for part in parts.values():
        subprocess.run(["cp", "-alf", f"{part}/.", folder], check=True)
        shutil.rmtree(part)


def old_compiler():
    """The command. The assembler, the linker and headers such as stddef.h are this machine's."""
    if platform.machine() != "x86_64":
        return ["g++"]
    folder = cached_folder(f"gxx/{GXX}-glibc-{GLIBC}", lambda at: asyncio.run(_fetch(at)))
    own = subprocess.check_output(["g++", "-print-file-name=include"], text=True).strip()
    return [
        str(folder / "bin/x86_64-conda-linux-gnu-g++"),
        f"-idirafter{own}",
        "-fno-use-linker-plugin",
    ]


def old_collector(version):
    """As `scripts/wheel` builds and caches it with this compiler, and without a warning."""
    cupti, compiler = find_cupti(version), shlex.join(old_compiler())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CXX", compiler)
        patch.setenv("WARPMETER_CACHE", str(cache_root() / "wheel" / digest(compiler)))
        return build_library(NATIVE, cupti, strict=True)
