"""The exception that every Stoker failure raises."""


class Error(Exception):
    """A Stoker failure. The message says where, what, and what to do.

    `code` is one of "invalid_argument", "out_of_range", "mismatch", "not_found", "already_exists", "corrupt",
    "unsupported", "limit", "locked", "replaced" and "io".
    """

    __module__ = "stoker"

    def __init__(self, message: str, code: str = "invalid_argument") -> None:
        super().__init__(message)
        self.code = code


class OutOfRangeError(Error, IndexError):
    """An Error with the code "out_of_range", which Python's sequence protocol knows as an IndexError."""

    __module__ = "stoker"


def error(message: str, code: str) -> Error:
    return (OutOfRangeError if code == "out_of_range" else Error)(message, code)
