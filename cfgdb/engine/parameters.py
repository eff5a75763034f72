"""A statement's constants and parameters, checked for the use that it makes of them."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from cfgdb.cfql import syntax, unparse
from cfgdb.control import Control
from cfgdb.errors import suggest
from cfgdb.formats.values import to_value
from cfgdb.graph import Value
from cfgdb.settings import Settings

_Options = TypeVar("_Options")


class Parameters:
    def __init__(self, given: Mapping[str, Any], control: Control) -> None:
        self._given = given
        self.control = control
        """Reading a long list of graphs takes long enough to need stopping."""

    def raw(self, parameter: syntax.Parameter) -> Any:
        if parameter.name not in self._given:
            advice = f" {suggest(parameter.name, self._given)}" if self._given else ""
            raise parameter.error(
                "invalid_parameter", f"No value was given for ${parameter.name}.{advice}"
            )
        return self._given[parameter.name]

    def value(self, constant: syntax.Constant) -> Value:
        if isinstance(constant, syntax.Literal):
            return constant.value
        return checked(self.raw(constant), constant)

    def values(self, parameter: syntax.Parameter) -> list[Value]:
        listed = self.raw(parameter)
        if not isinstance(listed, list | tuple):
            raise parameter.error("invalid_parameter", f"${parameter.name} must be a list.")
        return [checked(item, parameter) for item in listed]

    def text(self, constant: syntax.Constant, clause: str) -> str:
        value = self.value(constant)
        if not isinstance(value, str):
            raise constant.error("type_mismatch", f"{clause} takes text, not {value!r}.")
        return value

    def amount(self, constant: syntax.Constant, clause: str) -> float:
        value = self.value(constant)
        if value is None or isinstance(value, str | bool) or value < 0:
            message = f"{clause} takes a number of 0 or more, not {_spelt(value)}."
            raise constant.error("invalid_query", message)
        return value

    def count(self, constant: syntax.Constant, clause: str) -> int:
        amount = self.amount(constant, clause)
        if amount != int(amount):
            raise constant.error("invalid_query", f"{clause} takes a whole number, not {amount}.")
        return min(int(amount), 2**48)

    def options(self, given: Sequence[syntax.Option], kind: type[_Options]) -> _Options:
        """A `WITH` clause as an instance of a pydantic model or a dataclass."""
        by_name = {option.name: option for option in given}
        for option in given:
            if option.name not in kind.__annotations__:
                advice = suggest(option.name, kind.__annotations__)
                raise option.error("invalid_option", f"{option.name!r} is no option here. {advice}")
        values = {name: self.value(option.value) for name, option in by_name.items()}
        try:
            return TypeAdapter(kind).validate_python(values)
        except ValidationError as invalid:
            problem = invalid.errors()[0]
            name = str(problem["loc"][0])
            message = f"{name} cannot be {_spelt(values[name])}. {problem['msg']}."
            raise by_name[name].error("invalid_option", message) from None


def check_batches(given: Mapping[str, Any], settings: Settings) -> None:
    for name, value in given.items():
        if isinstance(value, list | tuple):
            settings.enforce("max_batch", len(value), f"items in ${name[:100]}")


def checked(given: object, source: syntax.Constant) -> Value:
    try:
        return to_value(given)
    except ValueError as cause:
        message = f"{unparse(source)} is unusable: {cause}"
        raise source.error("invalid_parameter", message) from None


def _spelt(value: Value) -> str:
    return unparse(syntax.Literal(value))
