"""The one error that users are meant to see, and the gist of any other."""

from contextlib import suppress


class WedError(ValueError):
    """A mistake that the user can mend. Its message names the thing, the cause and the way out."""


def root_cause(error: BaseException) -> str:
    """Return the line of an exception, even from the JVM or a worker, that names the cause."""
    text = str(error) if not hasattr(error, "java_exception") else ""
    with suppress(Exception):  # asking about a Java exception fails if the JVM is gone
        cause = error.java_exception  # type: ignore[attr-defined]
        while cause.getCause() is not None:
            cause = cause.getCause()
        text = str(cause.toString())
    lines = text.strip().splitlines() or [type(error).__name__]
    return (lines[-1] if "Traceback (most recent call last)" in text else lines[0])[:600]
