import os
from pathlib import Path

import pytest

from warpmeter.collect.capture import read_capture
from warpmeter.collect.counting.regions import (
    attach_sources,
    is_library_file,
    pass_settings,
    source_name,
)
from warpmeter.collect.counting.regions_cubin import Cubin
from warpmeter.collect.request import Invocation, Source

CAPTURES = Path(__file__).parents[1] / "captures" / "regions"


class Built:
    """A real cubin, as a pass leaves it, of sources that are not where its line table says."""

    def __init__(self, name, tmp_path):
        self.capture = read_capture(CAPTURES / f"{name}.zip")
        (self.cubin_name,) = (name for name in self.capture.names if name.endswith(".cubin"))
        self.content = self.capture.read(self.cubin_name)
        self.files = [file for file in Cubin(self.content).files if not is_library_file(file.path)]
        if any(Path(file.path).exists() for file in self.files):
            pytest.skip("this is the machine that the capture was made on")
        self.folder, self.work = tmp_path / "capture", tmp_path / "work"
        (self.folder / "pass-2").mkdir(parents=True)
        self.saved = self.folder / "pass-2" / f"{Path(self.cubin_name).stem}.77.cubin"
        self.saved.write_bytes(self.content)

    def copy_sources(self, subfolder="", extra=b""):
        (self.work / subfolder).mkdir(parents=True, exist_ok=True)
        copies = [self.work / subfolder / Path(file.path).name for file in self.files]
        for file, copy in zip(self.files, copies, strict=True):
            copy.write_bytes(extra + self.capture.read(source_name(file.path)))
            os.utime(copy, (file.modified_s, file.modified_s))
        return tuple(copies)

    def attach(self, **more):
        invocation = Invocation(("program",), cwd=self.work, **more)
        found = attach_sources(self.folder, invocation, self.capture.manifest.request)
        return [finding.code for finding in found]

    def attached(self):
        return len(list(self.folder.glob("regions/*.source")))


@pytest.fixture
def nested(tmp_path):
    return Built("nested", tmp_path)


def test_sources_that_were_moved_are_found_from_the_working_folder(nested):
    nested.copy_sources("samples/regions")
    assert nested.attach() == []
    assert nested.attached() == 2
    assert (nested.folder / nested.cubin_name).read_bytes() == nested.content
    assert not nested.saved.exists()


def test_absent_sources_are_named_but_the_toolkits_headers_are_not(nested):
    assert nested.attach() == ["source-missing"] * 2


def test_a_source_of_another_size_is_not_used(nested):
    nested.copy_sources(extra=b"// a new line\n")
    assert nested.attach() == ["source-changed"] * 2
    assert nested.attached() == 0


def test_a_source_of_another_date_is_used_with_a_notice(nested):
    os.utime(nested.copy_sources()[0], (1, 1))
    assert nested.attach() == ["source-touched"]
    assert nested.attached() == 2


def test_a_cached_build_takes_the_sources_that_it_was_hashed_from(nested):
    nested.copy_sources(extra=b"// edited since\n")
    files = nested.copy_sources("elsewhere")
    os.utime(files[0], (1, 1))
    assert nested.attach(source=Source(source_hash="abc"), source_files=files) == []
    assert nested.attached() == 2


def test_a_cubin_that_was_cut_short_is_kept_and_names_no_source(nested):
    nested.saved.write_bytes(nested.content[:2000])
    assert nested.attach() == []
    assert (nested.folder / nested.cubin_name).stat().st_size == 2000


def test_tritons_ptx_is_taken_from_beside_the_very_same_cubin(tmp_path):
    built = Built("triton", tmp_path)
    built.copy_sources(extra=b"# an edit elsewhere in the file\n")
    for key, content in (("another", built.content[::-1]), ("same", built.content)):
        (tmp_path / "cache" / key).mkdir(parents=True)
        (tmp_path / "cache" / key / "loops.cubin").write_bytes(content)
        (tmp_path / "cache" / key / "loops.ptx").write_text(key)
    assert built.attach(env={"TRITON_CACHE_DIR": str(tmp_path / "cache")}) == []
    assert [path.read_text() for path in built.folder.glob("regions/*.ptx")] == ["same"]


def test_the_line_table_names_each_file_with_its_size(nested):
    files = Cubin(nested.content).files
    assert [Path(file.path).name for file in files[:2]] == ["nested.cu", "nested.cuh"]
    assert files[1].size == len(nested.capture.read(source_name(files[1].path)))


@pytest.mark.parametrize("content", [b"", b"\x7fELF" + bytes(60), bytes(range(256))])
def test_other_bytes_are_not_a_cubin(content):
    with pytest.raises(ValueError, match="cubin"):
        Cubin(content)


@pytest.mark.parametrize(
    ("longest_ns", "period"), [(2_000, "8"), (2**21, "10"), (2**30, "19"), (2**50, "31")]
)
def test_the_sampling_period_grows_with_the_kernel_within_cuptis_limits(longest_ns, period):
    assert pass_settings("sampling", longest_ns) == [("sampling_period", period)]
