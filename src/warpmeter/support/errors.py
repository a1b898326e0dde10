"""Errors that a user can act on. The command line prints them without a traceback."""

import sys
from collections.abc import Iterable

# The four kinds of A100 fit. A longer list is no longer a suggestion.
MOST_SUGGESTIONS = 4


class WarpmeterError(Exception):
    """Work that could not be done: `cause` says why, `fix` what to do about it."""

    exit_status = 1

    def __init__(self, cause: str, fix: str = "") -> None:
        """Either may quote a command or a file, so both lose their secrets."""
        from warpmeter.support.redaction import Secrets

        self.cause, self.fix = Secrets(sys.argv).hide_all([cause, fix])
        super().__init__(self.cause, self.fix)

    def __str__(self) -> str:
        return f"{self.cause}\n  {self.fix}" if self.fix else self.cause


class InputError(WarpmeterError):
    """A file, flag or name given by the user is wrong."""

    exit_status = 2


def explained(error: OSError) -> WarpmeterError:
    """What the operating system refused, as a cause and a fix."""
    where = f"{error.filename}: " if error.filename else ""
    wrong_path = isinstance(error, NotADirectoryError | IsADirectoryError | FileExistsError)
    return (InputError if wrong_path else WarpmeterError)(
        f"{where}{error.strerror or error}",
        "Check the path, its permissions and the free space, then retry.",
    )


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The start of a fix that offers the few choices that the word begins, or else the nearest."""
    import difflib

    word, by_case = word.lower(), {choice.lower(): choice for choice in choices}
    near = [choice for choice in by_case if choice.startswith(word)]
    if not 0 < len(near) <= MOST_SUGGESTIONS:
        near = difflib.get_close_matches(word, by_case, n=1)
    return f"Did you mean {' or '.join(repr(by_case[one]) for one in near)}? " if near else ""
