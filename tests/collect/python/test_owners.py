from warpmeter.collect.python.startup._warpmeter.owners import (
    FRAMEWORK,
    LIBRARY,
    USER,
    owner_of,
    owners,
    pip_targets,
)


def test_a_folder_that_pip_filled_is_not_the_users_unless_they_work_in_it(tmp_path):
    for folder in ("vendor/peft-0.18.dist-info", "project/six-1.17.dist-info", "helpers"):
        (tmp_path / folder).mkdir(parents=True)
    environment = {"PYTHONPATH": f"../vendor:{tmp_path}/helpers:."}
    known = owners(None, False, pip_targets(environment, str(tmp_path / "project")))

    files = ("vendor/peft/model.py", "vendor/torch/functional.py", "helpers/a.py", "project/b.py")
    found = [owner_of(str(tmp_path / file), known) for file in files]
    assert found == [LIBRARY, FRAMEWORK, USER, USER]
