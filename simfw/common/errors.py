"""The errors that users see, and the argument checks that every part shares."""

import difflib
import numbers
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

DEFAULT_SEED = 0


class SimfwError(Exception):
    """Work failed although the input was sound. The CLI prints the message and exits with 1."""


class InputError(SimfwError, ValueError):
    """Bad input. The message names the file, the place and the remedy; the CLI exits with 2."""


def listing(names: Iterable[object], most: int = 12) -> str:
    """``'a', 'b' and 7 more``: names for a message."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence for the message about an unknown name: the nearest known one, or the choices."""
    by_key = {choice.casefold(): choice for choice in known}
    close = difflib.get_close_matches(name.casefold(), by_key, n=1)
    if close:
        return f"Did you mean {by_key[close[0]]!r}?"
    return f"Choose from {listing(by_key.values())}." if by_key else "There are none."


def resolve(name: str, known: Iterable[str], what: str) -> str:
    """The known name that ``name`` spells, in any letter case if that leaves only one."""
    choices = list(known)
    if name in choices:
        return name
    alike = [choice for choice in choices if choice.casefold() == name.strip().casefold()]
    if len(alike) == 1:
        return alike[0]
    raise InputError(f"Unknown {what} {name!r}. {suggest(name, choices)}")


def resolve_all(texts: str | Iterable[str], known: Iterable[str], what: str) -> list[str]:
    """`resolve` for lists such as ``Price,Delay``. A name that holds a comma stays whole."""
    choices = list(known)
    whole = {choice.casefold() for choice in choices}
    tidy = [" ".join(str(text).split()) for text in ([texts] if isinstance(texts, str) else texts)]
    parts = (part for t in tidy for part in ([t] if t.casefold() in whole else t.split(",")))
    return [resolve(part.strip(), choices, what) for part in parts if part.strip()]


@contextmanager
def at_place(place: object) -> Iterator[None]:
    """Put a file's name, or a place in it, in front of any `InputError` from the block."""
    try:
        yield
    except InputError as error:
        error.args = (f"{place}: {error}",)
        raise


def whole_number(value: object, name: str, least: int = 1, most: int | None = None) -> int:
    """``value`` as an int, if it is a whole number from ``least`` to ``most``."""
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        number = int(value)
        if least <= number and (most is None or number <= most):
            return number
    bounds = f"of at least {least:,}" if most is None else f"from {least:,} to {most:,}"
    raise InputError(f"{name} must be a whole number {bounds}, not {value!r}.")


def real_number(value: object, name: str, least: float, most: float = float("inf")) -> float:
    """``value`` as a float, if it is a number from ``least`` to ``most``."""
    if isinstance(value, numbers.Real) and least <= float(value) <= most:
        return float(value)
    bounds = f"of at least {least:g}" if most == float("inf") else f"from {least:g} to {most:g}"
    raise InputError(f"{name} must be a number {bounds}, not {value!r}.")
