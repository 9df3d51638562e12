"""Errors whose message is written for users: one line, with the cause and what to do."""

from collections.abc import Iterable


class TenutoError(Exception):
    """Something that the user can put right. It is shown without a traceback."""


class InputError(TenutoError):
    """A file or request that cannot be read as it stands."""


class BusyError(TenutoError):
    """Another process holds a lock."""


class NotReadyError(TenutoError):
    """No model version is there to answer."""


class OutageError(NotReadyError):
    """The ledger's server or the storage cannot be used just now. Nothing is wrong with what was asked of it."""

    def __init__(self, store: str, cause: str, advice: str) -> None:
        super().__init__(store, cause, advice)
        self.store = store

    def __str__(self) -> str:
        return "the {} cannot be used ({}): {}".format(*self.args)


class RegistryDownError(TenutoError):
    """MLflow's store cannot be read."""


class CannotTrainError(TenutoError):
    """The corpus does not support this model. The other model may still train."""


def listed(names: Iterable[str], most: int = 6) -> str:
    """Names for a message, cut short: `a, b and 7 more`."""
    every = list(names)
    return ", ".join(every[:most]) + (f" and {len(every) - most} more" if len(every) > most else "")
