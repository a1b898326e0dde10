"""What the mirror asks of a store of MLflow's. A home is what MLflow calls an experiment."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple, Protocol

KEY = "warpmeter.key"
CONTENT = "warpmeter.content"
FINDINGS = "findings.csv"

Texts = Mapping[str, str]


class Home(NamedTuple):
    id: str
    active: bool
    artifacts: str
    tags: Texts


class Run(NamedTuple):
    id: str
    artifacts: str
    key: str | None = None
    content: str | None = None
    active: bool = True
    ended: bool = False


class Data(NamedTuple):
    metrics: Mapping[str, float]
    params: Texts
    tags: Texts


class Store(Protocol):
    def together(self) -> AbstractContextManager[object]:
        """What is written inside may be kept back until the store closes, or lost on an error."""

    def home(self, name: str) -> Home | None: ...

    def create_home(self, name: str, artifacts: str | None) -> str: ...

    def rename_home(self, home: str, name: str) -> None: ...

    def tag_home(self, home: str, tag: str, value: str) -> None: ...

    def runs(self, home: str, tag: str, value: str) -> Iterable[Run]:
        """Those with the tag, deleted ones too."""

    def data(self, run: Run) -> Data: ...

    def create_run(self, home: str, name: str, tags: Texts, at_ms: int) -> Run: ...

    def log(self, run: Run, data: Data, at_ms: int) -> None: ...

    def untag(self, run: Run, tag: str) -> None: ...

    def add_files(self, run: Run, folder: str, paths: Sequence[Path]) -> None: ...

    def remove_files(self, run: Run, name: str) -> None: ...

    def end(self, run: Run, name: str, status: str, at_ms: int) -> None: ...

    def delete(self, run: Run) -> None: ...
