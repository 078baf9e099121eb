"""Settings as frozen dataclasses, whose fields carry their help text and their limits."""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields
from difflib import get_close_matches
from numbers import Real
from typing import Any, NoReturn, Self

from qloom.support.errors import QloomError


def option(default: Any, kind: str, text: str, allowed: Any = None, tied: str | None = None) -> Any:
    """A setting. `allowed` is its choices, its lowest and highest value, or its records' class.

    `tied` begins the names of the trained arrays that mean nothing under another value.
    """
    about = {"kind": kind, "help": text, "allowed": allowed, "tied": tied}
    return field(default=default, metadata=about)


@dataclass(frozen=True)
class Options:
    """Holds only allowed values, as plain Python ones. None is allowed where it is the default."""

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            if value is not None or setting.default is not None:
                kind, allowed = setting.metadata["kind"], setting.metadata["allowed"]
                object.__setattr__(self, setting.name, _checked(setting.name, value, kind, allowed))

    @classmethod
    def check_names(cls, given: Mapping[str, Any], *others: str) -> None:
        """Refuse a name that is neither a field nor one of the others."""
        known = [*(setting.name for setting in fields(cls)), *others]
        for name in given:
            if name not in known:
                near = get_close_matches(str(name), known, 1, 0.75)
                fix = f"perhaps you mean {near[0]}" if near else f"choose from {', '.join(known)}"
                raise QloomError(f"there is no setting {name!r:.60}; {fix}")

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """From a user's keyword arguments or file."""
        cls.check_names(given)
        for setting in fields(cls):
            if setting.default is MISSING and setting.name not in given:
                raise QloomError(f"{setting.name} is missing; give it")
        return cls(**given)


def _checked(name: str, value: Any, kind: str, allowed: Any) -> Any:
    def refuse(wanted: str) -> NoReturn:
        raise QloomError(f"{name} is {value!r:.80}; give {wanted}")

    listed = isinstance(value, tuple | list)
    if kind == "flag":
        return bool(value) if value in (True, False) else refuse("true or false")
    if kind == "address":
        return value if isinstance(value, str) and value else refuse("one such as tcp://HOST:8786")
    if kind == "choice":
        return value if value in allowed else refuse("one of " + ", ".join(allowed))
    if kind == "choices":
        names = value if listed else [value]
        chosen = tuple(dict.fromkeys(_checked(name, one, "choice", allowed) for one in names))
        return chosen or refuse("at least one")
    if kind == "records":
        if not (listed and all(isinstance(one, Mapping | allowed) for one in value)):
            refuse(f"a list of tables, each under [[{name}]]")
        return tuple(_record(f"{name} {n}", one, allowed) for n, one in enumerate(value, 1))
    if kind == "schedule" and listed and len(value) == 2:
        first, last = (_checked(name, end, "number", allowed) for end in value)
        return (first, last) if first >= last else refuse("a schedule that falls, or a constant")
    if kind == "schedule" and listed:
        refuse("one number or a first and a last, or for a sweep a list of those")
    low, high = allowed
    if isinstance(value, bool) or not (isinstance(value, Real) and low <= value <= high):
        refuse(f"a number from {low:.3g} to {high:,}" + ", not text" * isinstance(value, str))
    if kind != "integer":
        return float(value)
    whole: Any = value
    return int(whole) if whole % 1 == 0 else refuse("a whole number")


def _record(where: str, given: Any, kind: type[Options]) -> Options:
    try:
        return given if isinstance(given, kind) else kind.of(given)
    except QloomError as error:
        raise QloomError(f"in {where}, {error}") from error
