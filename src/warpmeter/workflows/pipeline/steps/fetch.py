"""Fills the cache, so that the jobs that follow need no network, and collections no compiler."""

from pathlib import Path

from warpmeter.collect.run import collector
from warpmeter.toolchains.assembly import toolkit_root
from warpmeter.toolchains.cupti import find_cupti
from warpmeter.toolchains.libraries import find_library
from warpmeter.toolchains.nvcc import find_nvcc
from warpmeter.toolchains.nvdisasm import find_nvdisasm
from warpmeter.workflows.pipeline.environment import read_job
from warpmeter.workflows.pipeline.jobs import FetchJob


def run(path: Path) -> None:
    job = FetchJob.model_validate_json(read_job(path))
    if job.tool == "nvcc":
        find_nvcc(job.version)
    elif job.tool == "toolkit":
        toolkit_root(job.version)
    elif job.library:
        find_library(job.library)
    elif job.tool == "cupti":
        collector(find_cupti(job.version))
    else:
        find_nvdisasm()
