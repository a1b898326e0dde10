"""The tagger in a real Python, with no PyTorch. A program's first line is line 2."""

from warpmeter.collect.python.environment import late_start_code

PLACE = ("python_file", "python_line")


def test_a_launch_gets_the_innermost_line_of_the_users_own_code(tagged, tmp_path):
    library = tmp_path / "site-packages"
    library.mkdir()
    (library / "kernels.py").write_text("def run(launch, label):\n    launch(label)\n")
    run = tagged(
        """
        import kernels, threading
        def step():
            launch(b"own")
            kernels.run(launch, b"library")
        step()
        thread = threading.Thread(target=kernels.run, args=(launch, b"thread"))
        thread.start()
        """,
        PYTHONPATH=str(library),
    )
    assert run.one("own", *PLACE, "operator", "module", "phase") == ("train.py", 4, *[None] * 3)
    assert run.one("library", *PLACE) == ("train.py", 5)
    assert run.one("thread", *PLACE) == ("kernels.py", 2)
    assert run.findings == {}


def test_child_processes_are_tagged(tagged):
    run = tagged(
        """
        import subprocess, sys
        if sys.argv[1:]:
            launch(b"started")
        else:
            for label in (b"parent", b"forked"):
                if label == b"parent" or not os.fork():
                    launch(label)
                elif os.wait():
                    subprocess.run([sys.executable, __file__, "child"])
        """
    )
    lines = [run.one(label, "python_line") for label in ("started", "parent", "forked")]
    assert (lines, run.findings) == ([(4,), (8,), (8,)], {})


def test_the_program_keeps_its_own_sitecustomize_and_path(tagged, tmp_path):
    own = tmp_path / "own"
    own.mkdir()
    (own / "sitecustomize.py").write_text("ANSWER = 42\n")
    run = tagged(
        """
        import sitecustomize, sys
        print(sitecustomize.ANSWER, sys.path[1])
        launch(b"one")
        """,
        PYTHONPATH=str(own),
    )
    assert run.printed == f"42 {own}\n"
    assert run.one("one", *PLACE) == ("train.py", 4)


def test_any_file_name_is_kept(tagged):
    name = 'tr"ä\\in 😀.py'
    assert tagged("\nlaunch(b'one')", file=name).one("one", *PLACE) == (name, 2)


def test_an_isolated_python_runs_and_gets_a_finding(tagged):
    run = tagged("\nlaunch(b'one')", "-I")
    assert run.one("one", *PLACE) == (None, None)
    assert "1 of the 1 processes" in run.findings["python-not-attached"]


def test_a_tagger_that_does_not_compile_leaves_the_program_running(tagged, tmp_path, monkeypatch):
    monkeypatch.setenv("WARPMETER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("CXX", "g++ -include missing.h")
    run = tagged("\nlaunch(b'one'); print('ran')")
    assert run.printed == "ran\n"
    assert run.findings.keys() == {"python-not-compiled"}
    assert "missing.h" in run.findings["python-not-compiled"]


def test_a_running_python_is_tagged_for_each_recording(tagged, tmp_path, stand_in_collector):
    """The first recording's folder is gone, and a tag from then still has its meaning."""
    first, second = (
        late_start_code(tmp_path / folder, stand_in_collector) for folder in ("gone", "output")
    )
    run = tagged(
        f"""
        import sys; before = list(sys.path), dict(os.environ)
        {first}
        launch(b"first")
        {second}
        launch(b"second")
        assert before == (sys.path, os.environ) and "spec" not in dir()
        """,
        "-E",
    )
    assert [run.one(label, "python_line") for label in ("first", "second")] == [(4,), (6,)]
    assert run.findings == {}
