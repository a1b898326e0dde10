"""The capture of a job: its first part's manifest, and each part's capture as `parts/N.zip`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from warpmeter.collect.capture import Capture, read_capture, write_capture
from warpmeter.collect.job.launchers import JobPart
from warpmeter.collect.manifest import Manifest

Parts = dict[int, JobPart]


def parts_of(manifest: Manifest) -> Parts:
    """Of one part's capture or of a job's."""
    return {part.number: part for part in (*manifest.parts, manifest.part) if part}


def read_part(capture: Capture, part: JobPart) -> Capture:
    return read_capture(capture.path / _name(part), capture.read(_name(part)))


def executions(bundles: Mapping[Path, Parts]) -> list[list[Path]]:
    """The captures that are of one execution of one job."""
    groups: list[tuple[Parts, list[Path]]] = []
    for path in sorted(bundles, key=lambda path: min(x.began for x in bundles[path].values())):
        group = next((group for group in groups if fit(group[0], bundles[path])), None)
        if group is None:
            groups.append(group := ({}, []))
        group[0].update(bundles[path])
        group[1].append(path)
    return [paths for _, paths in groups]


def fit(ours: Parts, theirs: Parts) -> bool:
    one = next(iter(theirs.values()))
    if any(ours.get(number, part) != part for number, part in theirs.items()):
        return False
    return any(
        part.job == one.job and part.goes_with(one.began, one.ended) for part in ours.values()
    )


def join_parts(
    paths: Sequence[Path], destination: Path, lost: Mapping[int, str] | None = None
) -> None:
    """Each path is a part's capture or a job's. The run keeps the id of the first."""
    manifests = {path: read_capture(path).manifest for path in paths}
    parts = {n: (part, path) for path in paths for n, part in parts_of(manifests[path]).items()}
    hosts = {n: host for manifest in manifests.values() for n, host in manifest.lost.items()}
    joined = manifests[parts[min(parts)][1]].model_copy(
        update={
            "run_id": manifests[paths[0]].run_id,
            "created": min(manifest.created for manifest in manifests.values()),
            "part": None,
            "parts": tuple(parts[number][0] for number in sorted(parts)),
            "lost": {n: host for n, host in {**hosts, **(lost or {})}.items() if n not in parts},
        }
    )
    jobs = {path: read_capture(path) for path in paths if manifests[path].parts}

    def content(part: JobPart, path: Path) -> Iterator[bytes]:
        yield jobs[path].read(_name(part)) if path in jobs else path.read_bytes()

    files: dict[str, Iterable[bytes]] = {_name(x[0]): content(*x) for x in parts.values()}
    write_capture(destination, joined, files)


def _name(part: JobPart) -> str:
    return f"parts/{part.number}.zip"
