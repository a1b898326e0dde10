"""A program behind the shield believes that it changed files, and changed none."""

import ctypes
import os
import socket
import subprocess
import sys
import textwrap

import pytest

from warpmeter.collect.trial.environment import NETWORK, shield_environment


def state(folder):
    paths = [folder, *folder.rglob("*")]
    return {
        p: (p.lstat().st_mode, p.lstat().st_mtime_ns, p.is_file() and p.read_bytes()) for p in paths
    }


@pytest.fixture
def shielded(tmp_path):
    project = tmp_path / "my project"
    (project / "out/logs").mkdir(parents=True)
    for name in ("model.pt", "out/best.pt", "out/logs/loss.txt"):
        (project / name).write_text("good")
    (project / "latest").symlink_to("out")

    def run(program, **variables):
        before, given = state(project), os.environ | variables
        done = subprocess.run(
            [sys.executable, "-S", "-c", textwrap.dedent(program)],
            cwd=project,
            env=given | shield_environment(given, tmp_path / "trial"),
            capture_output=True,
            text=True,
        )
        assert state(project) == before
        assert done.returncode == 0, done.stderr
        return done.stdout.split()

    return run


def test_what_it_writes_it_reads_back(shielded):
    assert shielded("""
        import os, sqlite3
        from pathlib import Path
        Path("model.pt").write_text("new")
        print("er", file=open("out/logs/loss.txt", "a"), flush=True)
        with open("latest/best.pt", "r+") as file: file.write("f")
        Path("part").write_text("whole"); os.replace("part", "out/best.pt")
        for name in ("model.pt", "out/logs/loss.txt", "latest/best.pt", "out/best.pt"):
            print(Path(name).read_text())
        with sqlite3.connect("runs.db") as runs: runs.execute("create table a as select 7")
        print(*sqlite3.connect("runs.db").execute("select * from a").fetchone())
    """) == ["new", "gooder", "food", "whole", "7"]


def test_what_it_removes_is_gone_for_it_alone(shielded):
    assert shielded("""
        import os, shutil
        os.chmod("model.pt", 0); os.utime("model.pt", (0, 0)); os.truncate("model.pt", 1)
        os.rename("model.pt", "model.old")
        print(os.path.exists("model.pt"), open("model.old").read())
        shutil.rmtree("out")
        print(os.path.exists("out"), os.path.exists("out/best.pt"))
        os.makedirs("out/logs")
        shutil.copy2("model.old", "out/best.pt")
        print(*sorted(os.listdir("out")))
    """) == ["False", "g", "False", "False", "best.pt", "logs"]


def test_it_can_work_in_a_folder_that_it_made(shielded):
    assert shielded("""
        import os
        os.makedirs("outputs/today")
        assert os.statvfs("outputs").f_namemax == os.pathconf("outputs", "PC_NAME_MAX") > 0
        os.chdir("outputs/today")
        print(open("../../model.pt").read())
        open("../../model.pt", "w").write("new")
        print(open(os.path.join(os.getcwd(), "../../model.pt")).read())
    """) == ["good", "new"]


def test_its_own_links_lead_no_write_to_the_originals(shielded):
    assert (
        shielded("""
        import os
        os.link("model.pt", "hard"); open("hard", "w").write("bad")
        os.symlink(os.path.abspath("out"), "folder")
        os.symlink(os.path.abspath("model.pt"), "last")
        os.chmod("last", 0); os.chmod("folder/best.pt", 0)
        os.symlink(os.path.abspath("out"), temporary := os.environ["TMPDIR"] + "/out")
        for name in ("last", "folder/best.pt", temporary + "/best.pt"):
            try: open(name, "w")
            except OSError as error: print(error.errno)
    """)
        == ["30"] * 3
    )


def test_child_processes_are_shielded_too(shielded):
    script = (
        "cp model.pt copy; sed -i s/g/m/ model.pt; rm -r out; echo x >> copy; cat copy model.pt"
    )
    assert shielded(f"import os; os.system({script!r})") == ["goodx", "mood"]


def test_only_the_first_trial_compiles_an_imported_module(shielded, tmp_path):
    (tmp_path / "library.py").write_text("")
    program = f"""
        import sys
        sys.path.append({str(tmp_path)!r})
        sys.addaudithook(lambda name, x: name == "compile" and "library" in x[1] and print(name))
        import library
    """
    assert [shielded(program, PYTHONDONTWRITEBYTECODE="1") for _ in range(2)] == [["compile"], []]
    assert not (tmp_path / "__pycache__").exists()


@pytest.mark.skipif(ctypes.CDLL(None).syscall(444, 0, 0, 1) < 2, reason="needs Landlock")
def test_the_kernel_refuses_a_write_that_goes_round_the_c_library(shielded):
    assert shielded("""
        import ctypes, os
        own = ctypes.CDLL("libc.so.6", use_errno=True)
        print(own.open(b"model.pt", os.O_WRONLY), ctypes.get_errno())
    """) == ["-1", "13"]


@pytest.mark.parametrize(("variables", "tracker"), [({}, "111"), ({NETWORK: "1"}, "0")])
def test_it_connects_only_to_itself_unless_allowed(shielded, variables, tracker):
    with socket.create_server(("127.0.0.1", 0)) as server:
        program = f"""
            import socket
            own = socket.create_server(("127.0.0.1", 0))
            for address in (own.getsockname(), {server.getsockname()}):
                print(socket.socket().connect_ex(address))
        """
        assert shielded(program, **variables) == ["0", tracker]
