"""Reading an experiment file, with errors that name their line."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from warpmeter.experiment.document import Document, Where, read_document
from warpmeter.experiment.model import ExperimentFile, Matrix, Program, Section, Select, Slurm
from warpmeter.experiment.values import TAGS
from warpmeter.support.errors import InputError, suggestion

_SECTIONS: dict[str | int, type[Section]] = {
    "programs": Program,
    "matrix": Matrix,
    "select": Select,
    "slurm": Slurm,
}
# Pydantic's messages speak of Python's types.
_EXPECTED = {
    "model_type": "expected 'key: value' lines",
    "dict_type": "expected 'key: value' lines",
    "tuple_type": "expected a list",
    "string_type": "expected one value",
    "too_short": "the list is empty",
    "missing": "is missing",
}


@dataclass(frozen=True)
class LoadedExperiment:
    file: ExperimentFile
    document: Document

    @property
    def name(self) -> str:
        return self.file.name or self.document.path.stem

    @property
    def folder(self) -> Path:
        """What the file's paths are relative to, and where its programs run."""
        return self.document.path.parent.resolve()

    def place(self, program: int, *key: str | int) -> Where:
        """Where a program's setting was written: in the program, or for the whole file."""
        own = ("programs", program, *key)
        return next((w for w in (own, key, key[-1:]) if w in self.document.lines), own)

    def with_axis(self, axis: str, values: Iterable[str]) -> "LoadedExperiment":
        """These values replace any that the file gives the axis."""
        choices = {axis: tuple(dict.fromkeys(values))}
        programs = tuple(
            program.model_copy(update={"matrix": program.matrix.model_copy(update=choices)})
            for program in self.file.programs
        )
        return replace(self, file=self.file.model_copy(update={"programs": programs}))


class _Unwritten(Document):
    def error(self, where: Where, cause: str, fix: str = "") -> InputError:
        return InputError(cause, fix)


def given(value: Mapping[str, object], folder: Path) -> LoadedExperiment:
    """An experiment that a command has put together, as if its file lay in `folder`."""
    file = ExperimentFile.model_validate(value)
    return LoadedExperiment(file, _Unwritten(folder / str(file.name), None, {}))


def load_experiment(path: Path) -> LoadedExperiment:
    if path.suffix == ".cu":
        raise InputError(
            f"{path} is a program, and not an experiment file",
            f"Measure it alone with: warpmeter profile {path}",
        )
    document = read_document(path)
    if not isinstance(document.value, dict):
        cause = "not an experiment: expected 'key: value' lines, one of them 'programs:'"
        raise document.error((), cause, "See an example with: warpmeter init")
    try:
        return LoadedExperiment(ExperimentFile.model_validate(document.value), document)
    except ValidationError as invalid:
        # A misspelt key also shows as a missing one, which says less.
        first = min(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
        raise _explain(document, first) from None


def suggest(word: str, choices: Collection[str]) -> str:
    return suggestion(word, choices).rstrip() or f"Choose from: {', '.join(choices)}"


def json_schema() -> str:
    """The text of experiments/schema.json."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | ExperimentFile.model_json_schema(), indent=2) + "\n"


def _explain(document: Document, error: ErrorDetails) -> InputError:
    where = tuple(part for part in error["loc"] if part not in (*TAGS, "[key]"))
    keys = [part for part in where if isinstance(part, str)]
    if error["type"] == "extra_forbidden":
        section = _SECTIONS[keys[-2]] if keys[:-1] else ExperimentFile
        return document.error(where, f"unknown key {keys[-1]!r}", _key_fix(keys[-1], section))
    subject = f"{keys[-1]}: " if keys else ""
    if error["type"] == "literal_error":
        choices = error["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        value = str(error["input"])
        return document.error(where, f"{subject}no such value {value!r}", suggest(value, choices))
    message = _EXPECTED.get(error["type"]) or error["msg"].removeprefix("Value error, ")
    message = message.replace("Input should be", "expected").split(", unable to ")[0]
    if isinstance(error["input"], str) and error["type"] != "value_error":
        message += f", not {error['input'][:80]!r}"
    return document.error(where, subject + message, "For every key: warpmeter docs experiments")


def _key_fix(key: str, section: type[Section]) -> str:
    for parent, other in _SECTIONS.items():
        if key in other.model_fields and key not in ExperimentFile.model_fields:
            return f"It belongs under '{parent}:'."
    if key in ExperimentFile.model_fields:
        return "It belongs at the top of the file, not indented."
    return suggest(key, section.model_fields)
