"""Errors whose message is meant for the user, on one line."""


class VgsdError(Exception):
    """Base of every error that this package raises on purpose."""


class InputError(VgsdError, ValueError):
    """An image, file or setting cannot be used."""


class ModelError(VgsdError):
    """A model is missing, damaged or cannot run on the requested device."""


class InferenceError(VgsdError):
    """The network failed on one frame; the next frame may work."""


def first_line(error: BaseException) -> str:
    """The gist of a library's error, for quoting in one of ours."""
    if isinstance(error, KeyError):
        return f"it lacks {error}"
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
