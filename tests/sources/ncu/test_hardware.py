import pytest

from benchmarks.in_memory import read_file
from warpmeter.hardware.devices.cards import device_of_run
from warpmeter.support.errors import InputError

TIME = ("gpu__time_duration.sum", "ns", "900")
NAMED = ("device__attribute_display_name", "", "NVIDIA H100 80GB HBM3")


def test_the_device_option_names_the_card(imported, details):
    run = imported(details(TIME, cc="8.0"), source="A100-SXM-40GB").run
    assert (run["gpu"], run["gpu_type"], run["chip"]) == (None, "a100-sxm-40gb", "GA100")


def test_a_capability_that_several_chips_share_names_none(imported, details):
    run = imported(details(TIME, cc="8,6")).run
    assert (run["compute_capability"], run["chip"], run["gpu_type"]) == ("8.6", None, None)


def test_a_device_of_another_architecture_is_refused(imported, details):
    with pytest.raises(InputError, match=r"compute capability 9\.0, and t4 has 7\.5"):
        imported(details(TIME), source="t4")


def test_a_device_with_another_number_of_sms_is_refused(imported, details):
    def file(sms):
        return details(TIME, ("launch__sm_count", "SM", str(sms)), cc="12.0")

    with pytest.raises(InputError, match=r"(?s)188 SMs, and rtx-5090 has 170.*--from rtx-pro-6000"):
        imported(file(188), source="rtx-5090")
    with pytest.raises(InputError, match=r"--from 'rtx-5090\[sm_count=110\]'"):
        imported(file(110), source="rtx-5090")
    assert imported(file(110), source="rtx-5090[sm_count=110]").run["sm_count"] == 110


def test_a_device_other_than_the_one_the_file_names_is_refused(imported, details):
    assert imported(details(TIME, NAMED), source="h100").run["gpu"] == NAMED[2]
    with pytest.raises(InputError, match="which is h100 and not h200"):
        imported(details(TIME, NAMED), source="h200")


@pytest.mark.parametrize("rows", [[TIME], [TIME, NAMED]])
@pytest.mark.parametrize(
    ("source", "bandwidth"),
    [
        ("mine.toml", 4e12),
        ("mine.toml[dram_bandwidth=5TB/s]", 5e12),
        ("h100[dram_bandwidth=6TB/s]", 6e12),
    ],
)
def test_a_device_of_one_s_own_is_the_run_s_from_any_folder(
    imported, details, tmp_path, monkeypatch, rows, source, bandwidth
):
    (tmp_path / "mine.toml").write_text('base = "h100"\ndram_bandwidth = "4 TB/s"')
    monkeypatch.chdir(tmp_path)
    run = imported(details(*rows), source=source).run
    monkeypatch.chdir(tmp_path.parent)
    assert device_of_run(run).dram_bandwidth == bandwidth


def test_each_kind_of_card_in_a_file_is_a_run_of_its_own(tmp_path, details):
    path = tmp_path / "two.csv"
    path.write_text(details(TIME, cc="9.0") + details(TIME, cc="7.5"))
    runs = [tables["runs"].to_pylist()[0] for tables in read_file(path).runs]
    assert [run["compute_capability"] for run in runs] == ["9.0", "7.5"]
    assert runs[0]["run_id"] != runs[1]["run_id"]
