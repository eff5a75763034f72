"""Writes expressions, names and text as canonical CFQL, which parses back to the same thing."""

from enum import IntEnum, auto
from typing import assert_never

from cfgdb.cfql import syntax
from cfgdb.cfql.syntax import Expression
from cfgdb.graph import Value

# As bare names, the first four would parse as something else, and the others would only mislead.
_QUOTED_WORDS = {"NOT", "TRUE", "FALSE", "NULL", "AND", "OR", "IN", "IS", "LIKE", "BETWEEN"}

_Test = syntax.In | syntax.Between | syntax.Like | syntax.IsNull


class _Binding(IntEnum):
    """How tightly a form holds together, as in the grammar."""

    OR = auto()
    AND = auto()
    NOT = auto()
    PREDICATE = auto()
    SUM = auto()
    PRODUCT = auto()
    SIGNED = auto()
    ATOM = auto()


def unparse(expression: Expression) -> str:
    """The text of an expression, with only the parentheses that it needs."""
    return _write(expression)[0]


def quote_name(name: str) -> str:
    """A field's or collection's name, in backticks if it needs them."""
    if name.isidentifier() and name.upper() not in _QUOTED_WORDS:
        return name
    return "`" + name.replace("`", "``") + "`"


def quote_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _operand(expression: Expression, at_least: _Binding = _Binding.SUM) -> str:
    text, binding = _write(expression)
    return text if binding >= at_least else f"({text})"


def _write(expression: Expression) -> tuple[str, _Binding]:
    match expression:
        case syntax.Literal(value):
            # A number binds like a signed term, so that its negation stays apart from it: -(3).
            is_number = isinstance(value, int | float) and not isinstance(value, bool)
            return _literal(value), _Binding.SIGNED if is_number else _Binding.ATOM
        case syntax.Parameter(name):
            return f"${name}", _Binding.ATOM
        case syntax.Field(name, in_properties, of_query):
            prefix = "query." * of_query + "properties." * in_properties
            return prefix + quote_name(name), _Binding.ATOM
        case syntax.Absolute(operand):
            return f"abs({unparse(operand)})", _Binding.ATOM
        case syntax.Aggregate(function, argument):
            return f"{function}({'*' if argument is None else unparse(argument)})", _Binding.ATOM
        case syntax.Negative(operand):
            # Two minus signs in a row would start a comment.
            return f"-{_operand(operand, _Binding.ATOM)}", _Binding.SIGNED
        case syntax.Arithmetic():
            return _arithmetic(expression)
        case syntax.Comparison(operator, left, right):
            return f"{_operand(left)} {operator} {_operand(right)}", _Binding.PREDICATE
        case syntax.In() | syntax.Between() | syntax.Like() | syntax.IsNull():
            return _test(expression, ""), _Binding.PREDICATE
        case syntax.HasConcept(concept):
            return f"HAS CONCEPT {unparse(concept)}", _Binding.PREDICATE
        case syntax.ContainsSmarts(pattern):
            return f"CONTAINS SMARTS {unparse(pattern)}", _Binding.PREDICATE
        case syntax.Not(operand):
            if isinstance(operand, _Test):
                return _test(operand, "NOT "), _Binding.PREDICATE
            return f"NOT {_operand(operand, _Binding.NOT)}", _Binding.NOT
        case syntax.And(terms):
            return " AND ".join(_operand(term, _Binding.AND) for term in terms), _Binding.AND
        case syntax.Or(terms):
            return " OR ".join(map(unparse, terms)), _Binding.OR
        case _:
            assert_never(expression)


def _literal(value: Value) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    return quote_text(value) if isinstance(value, str) else repr(value)


def _arithmetic(chain: syntax.Arithmetic) -> tuple[str, _Binding]:
    text, binding = _write(chain.first)
    for operator, operand in chain.rest:
        level = _Binding.SUM if operator in "+-" else _Binding.PRODUCT
        if binding < level:
            text = f"({text})"
        text += f" {operator} {_operand(operand, _Binding(level + 1))}"
        binding = level
    return text, binding


def _test(test: _Test, negation: str) -> str:
    subject = _operand(test.operand)
    match test:
        case syntax.In(_, choices):
            if isinstance(choices, syntax.Parameter):
                return f"{subject} {negation}IN {unparse(choices)}"
            return f"{subject} {negation}IN ({', '.join(map(unparse, choices))})"
        case syntax.Between(_, low, high):
            return f"{subject} {negation}BETWEEN {_operand(low)} AND {_operand(high)}"
        case syntax.Like(_, pattern):
            return f"{subject} {negation}LIKE {unparse(pattern)}"
        case syntax.IsNull():
            return f"{subject} IS {negation}NULL"
