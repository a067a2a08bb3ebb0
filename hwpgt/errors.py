"""Errors that a user can act on. The command line prints them without a traceback."""

from collections.abc import Collection


class HwpgtError(Exception):
    """The work could not be done; the message names the cause and, if there is one, the fix."""

    exit_status = 2


class DamagedError(HwpgtError):
    """A file that hwpgt stored is missing, cut short or corrupt."""


class DocumentError(HwpgtError):
    """One document cannot be used. A batch records it and goes on."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


def check_choice(what: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise HwpgtError(f"There is no {what} {value!r}, only {', '.join(choices)}.")


class TooIntricateError(ValueError):
    """An image or a table is past a model's limits. It is a miss, with this reason."""
