"""Follows the logs of a pass that is still running."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from warpmeter.collect.logs import LOG_SUFFIX


class Tails:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._read: Counter[Path] = Counter()

    def news(self) -> Iterator[tuple[Path, bytes]]:
        """The whole lines that each log has gained since the last call."""
        for path in self._folder.glob(f"*{LOG_SUFFIX}"):
            with path.open("rb") as log:
                log.seek(self._read[path])
                news = log.read()
            news = news[: news.rfind(b"\n") + 1]
            self._read[path] += len(news)
            yield path, news
