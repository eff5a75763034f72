"""Turns Lark's tree into syntax nodes, and refuses what the grammar alone lets through."""

import math
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from typing import Any, cast, get_args, get_type_hints

from lark import Token, Tree

from cfgdb.cfql import syntax
from cfgdb.cfql.lexer import excerpt
from cfgdb.cfql.printer import quote_name, unparse
from cfgdb.cfql.syntax import Expression, Name
from cfgdb.cfql.traversal import depth
from cfgdb.errors import Error, suggest
from cfgdb.settings import variable

_AGGREGATES = get_args(get_type_hints(syntax.Aggregate)["function"])
_BY_LABEL = syntax.Outcome(syntax.Field("label"))
_FIELD_PREFIXES = {(), ("query",), ("properties",), ("query", "properties")}


def build(tree: Tree[Token], max_nesting: int) -> syntax.Statement:
    """Apply the rules from the leaves up, placing each node and error where its rule starts."""
    rules = _RULES | {"expression": lambda expression: _shallow(expression, max_nesting)}
    built: dict[int, Any] = {}
    for subtree in tree.iter_subtrees():
        children = [built.pop(id(child), child) for child in subtree.children]
        line, column = subtree.meta.line, subtree.meta.column
        try:
            node = rules[subtree.data](*children)
        except _RefusedError as refusal:
            raise Error("syntax_error", str(refusal), line, column) from None
        built[id(subtree)] = _place(node, line, column)
    return cast(syntax.Statement, built[id(tree)])


def too_deep(max_nesting: int, line: int | None, column: int | None) -> Error:
    message = f"The expression is nested too deeply: the limit is {max_nesting} levels"
    return Error("limit_exceeded", f"{message} ({variable('max_nesting')}).", line, column)


class _RefusedError(Exception):
    """A syntax error that has yet to be given its rule's position."""


def _place(node: Any, line: int, column: int) -> Any:
    """Position a new node, and the nodes that its rule made beneath it."""
    if not isinstance(node, syntax.Node) or node.line is not None:
        return node
    parts = {name: _place(part, line, column) for name, part in vars(node).items()}
    return replace(node, **parts | {"line": line, "column": column})


def _shallow(expression: Expression, max_nesting: int) -> Expression:
    """The check that lets all later code recurse over an expression."""
    if depth(expression) > max_nesting:
        raise too_deep(max_nesting, expression.line, expression.column)
    return expression


def _counterfactual(
    source: syntax.GraphSource,
    collection: Name | None,
    outcome: syntax.Outcome | None,
    *clauses: Any,
) -> syntax.Search:
    search = _similar(source, collection, *clauses)
    return replace(search, outcome=outcome or _BY_LABEL)


def _among_pairs(kind: Callable[..., syntax.Command]) -> Callable[..., syntax.Command]:
    return lambda collection, outcome, *clauses: kind(outcome or _BY_LABEL, collection, *clauses)


def _similar(source: syntax.GraphSource, collection: Name | None, *clauses: Any) -> syntax.Search:
    where, within, mode, limit, outputs = clauses
    return syntax.Search(source, None, collection, where, within, mode or "exact", limit, outputs)


def _select(outputs: syntax.Outputs, collection: Name, *clauses: Any) -> syntax.Select:
    where, group_by, order_by, limit, offset = clauses
    return syntax.Select(outputs, collection, where, group_by or (), order_by or (), limit, offset)


def _output(expression: Expression, alias: Name | None) -> syntax.Output:
    if alias is not None:
        return syntax.Output(expression, alias.text)
    match expression:
        case syntax.Field(name, in_properties=False, of_query=False):
            return syntax.Output(expression, name)
    return syntax.Output(expression, unparse(expression))


def _option(name: Name, value: syntax.Constant | Name) -> syntax.Option:
    if isinstance(value, Name):
        value = syntax.Literal(value.text, line=value.line, column=value.column)
    return syntax.Option(name.text.lower(), value)


def _options(*options: syntax.Option) -> tuple[syntax.Option, ...]:
    seen = set()
    for option in options:
        if option.name in seen:
            message = f"The option {excerpt(option.name)!r} is given twice."
            raise option.error("invalid_option", message)
        seen.add(option.name)
    return options


def _junction(kind: type[syntax.And | syntax.Or], terms: tuple[Expression, ...]) -> Expression:
    """`a AND (b AND c)` is `a AND b AND c`."""
    groups = (term.terms if isinstance(term, kind) else (term,) for term in terms)
    return kind(tuple(term for group in groups for term in group))


def _arithmetic(first: Expression, *operators_and_operands: Any) -> syntax.Arithmetic:
    """`(a - b) + c` is `a - b + c`. A sum and a product never share a node."""
    rest = tuple(zip(operators_and_operands[::2], operators_and_operands[1::2], strict=True))
    if isinstance(first, syntax.Arithmetic) and (first.rest[0][0] in "+-") == (rest[0][0] in "+-"):
        return syntax.Arithmetic(first.first, first.rest + rest)
    return syntax.Arithmetic(first, rest)


def _negatable(kind: Callable[..., Expression]) -> Callable[..., Expression]:
    """The rule for a test that is written `operand [NOT] KEYWORD arguments`."""

    def rule(operand: Expression, negated: bool | None, *arguments: Any) -> Expression:
        test = kind(operand, *arguments)
        return syntax.Not(test) if negated else test

    return rule


def _function(name: Name) -> Any:
    function, known = name.text.lower(), ("abs", *_AGGREGATES)
    if function not in known:
        hint = suggest(function, known)
        raise _RefusedError(f"There is no function {excerpt(name.text)!r}. {hint}")
    return function


def _call(name: Name, *arguments: Expression) -> Expression:
    function = _function(name)
    if len(arguments) != 1:
        example = "count(*)" if function == "count" else f"{function}(x)"
        raise _RefusedError(f"{function} takes one argument, as in {example}.")
    if function == "abs":
        return syntax.Absolute(arguments[0])
    return syntax.Aggregate(function, arguments[0])


def _call_on_rows(name: Name) -> syntax.Aggregate:
    if (function := _function(name)) != "count":
        raise _RefusedError(f"Only count takes *. Give {function} a field or an expression.")
    return syntax.Aggregate("count", None)


def _field(*path: Name) -> syntax.Field:
    prefix = tuple(name.text.lower() for name in path[:-1])
    if prefix not in _FIELD_PREFIXES:
        whole = excerpt(".".join(name.text for name in path))
        raise _RefusedError(
            "Only query., properties. or query.properties. can come before a field. "
            f"A name with a dot goes in backticks: {quote_name(whole)}."
        )
    return syntax.Field(path[-1].text, "properties" in prefix, "query" in prefix)


def _own_field(field: syntax.Field) -> syntax.Field:
    if field.of_query:
        own = unparse(replace(field, of_query=False))
        raise _RefusedError(f"A field of the query cannot go here. Write {excerpt(own)}.")
    return field


def _number(token: Token) -> syntax.Literal:
    if token.lstrip("-").isdigit():
        # Unlike int, Decimal reads any number of digits.
        if -(2**63) <= (whole := Decimal(token)) < 2**63:
            return syntax.Literal(int(whole))
        raise _RefusedError(f"The integer {excerpt(token)} does not fit in 64 bits.")
    if math.isinf(real := float(token)):
        raise _RefusedError(f"The number {excerpt(token)} is too large.")
    return syntax.Literal(real)


# What each rule of the grammar makes of its children. An absent [optional] child is None.
_RULES: dict[str, Callable[..., Any]] = {
    # Statements
    "plan": syntax.Plan,
    "profile": lambda command: syntax.Plan(command, run=True),
    "counterfactual": _counterfactual,
    "similar": _similar,
    "pairs": _among_pairs(syntax.Pairs),
    "rules": _among_pairs(syntax.Rules),
    "explain": syntax.Explain,
    "explain_counterfactual": lambda search: replace(search, explained=True),
    "train_explainer": lambda name, where, options: syntax.TrainExplainer(
        name, where, options or ()
    ),
    "select": _select,
    "insert": syntax.Insert,
    "upsert": lambda name, graphs: syntax.Insert(name, graphs, replace=True),
    "update": syntax.Update,
    "update_from": syntax.UpdateFrom,
    "delete": syntax.Delete,
    "create_collection": lambda if_not_exists, name, options: syntax.CreateCollection(
        name, bool(if_not_exists), options or ()
    ),
    "drop_collection": lambda if_exists, name: syntax.DropCollection(name, bool(if_exists)),
    "create_index": lambda name, options: syntax.CreateIndex(name, options or ()),
    "show_collections": syntax.ShowCollections,
    "show_index": syntax.ShowIndex,
    "show_concepts": syntax.ShowConcepts,
    "show_explainer": syntax.ShowExplainer,
    "show_jobs": syntax.ShowJobs,
    "cancel_job": syntax.CancelJob,
    # Clauses
    "stored_graph": syntax.StoredGraph,
    "smiles_graph": syntax.SmilesGraph,
    "outcome": syntax.Outcome,
    "mode": str.lower,
    "output": _output,
    "star": syntax.Star,
    "ascending": syntax.Ordering,
    "descending": lambda expression: syntax.Ordering(expression, descending=True),
    "assignment": syntax.Assignment,
    "options": _options,
    "option": _option,
    "sequence": lambda *items: items,
    "present": lambda: True,
    # Expressions
    "disjunction": lambda *terms: _junction(syntax.Or, terms),
    "conjunction": lambda *terms: _junction(syntax.And, terms),
    "negation": syntax.Not,
    "comparison": lambda left, operator, right: syntax.Comparison(operator, left, right),
    "membership": _negatable(syntax.In),
    "between": _negatable(syntax.Between),
    "like": _negatable(syntax.Like),
    "is_null": _negatable(syntax.IsNull),
    "has_concept": syntax.HasConcept,
    "contains_smarts": syntax.ContainsSmarts,
    "sum": _arithmetic,
    "product": _arithmetic,
    "negative": syntax.Negative,
    "call": _call,
    "call_on_rows": _call_on_rows,
    "operator": lambda token: token.value,
    "field": _field,
    "own_field": _own_field,
    "number": _number,
    "text": lambda token: syntax.Literal(token.value),
    "true": lambda: syntax.Literal(True),
    "false": lambda: syntax.Literal(False),
    "null": lambda: syntax.Literal(None),
    "parameter": lambda token: syntax.Parameter(token.value),
    "name": lambda token: Name(token.value),
}
