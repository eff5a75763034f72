"""The typed syntax tree of CFQL. Positions serve error messages and never affect equality."""

from __future__ import annotations

import typing
from dataclasses import dataclass, field

from cfgdb.errors import Code, Error
from cfgdb.graph import Value


@dataclass(frozen=True)
class Node:
    line: int | None = field(default=None, compare=False, repr=False, kw_only=True)
    column: int | None = field(default=None, compare=False, repr=False, kw_only=True)

    def error(self, code: Code, message: str) -> Error:
        return Error(code, message, self.line, self.column)


@dataclass(frozen=True)
class Name(Node):
    text: str


# Expressions


@dataclass(frozen=True)
class Literal(Node):
    value: Value


@dataclass(frozen=True)
class Parameter(Node):
    name: str


Constant = Literal | Parameter


@dataclass(frozen=True)
class Field(Node):
    """`name`, `properties.name`, `query.name` or `query.properties.name`."""

    name: str
    in_properties: bool = False
    of_query: bool = False


@dataclass(frozen=True)
class Arithmetic(Node):
    """`first op operand op operand …` from left to right, flat so that a long sum is shallow."""

    first: Expression
    rest: tuple[tuple[typing.Literal["+", "-", "*", "/", "%"], Expression], ...]


@dataclass(frozen=True)
class Negative(Node):
    operand: Expression


@dataclass(frozen=True)
class Absolute(Node):
    """`abs(operand)`."""

    operand: Expression


@dataclass(frozen=True)
class Comparison(Node):
    operator: typing.Literal["=", "!=", "<", "<=", ">", ">="]
    left: Expression
    right: Expression


@dataclass(frozen=True)
class And(Node):
    terms: tuple[Expression, ...]


@dataclass(frozen=True)
class Or(Node):
    terms: tuple[Expression, ...]


@dataclass(frozen=True)
class Not(Node):
    """Also wraps the positive form of `NOT IN`, `NOT BETWEEN`, `NOT LIKE` and `IS NOT NULL`."""

    operand: Expression


@dataclass(frozen=True)
class In(Node):
    operand: Expression
    choices: tuple[Expression, ...] | Parameter


@dataclass(frozen=True)
class Between(Node):
    operand: Expression
    low: Expression
    high: Expression


@dataclass(frozen=True)
class Like(Node):
    operand: Expression
    pattern: Constant


@dataclass(frozen=True)
class IsNull(Node):
    operand: Expression


@dataclass(frozen=True)
class HasConcept(Node):
    concept: Constant


@dataclass(frozen=True)
class ContainsSmarts(Node):
    pattern: Constant


@dataclass(frozen=True)
class Aggregate(Node):
    """The argument is None in `count(*)`."""

    function: typing.Literal["count", "sum", "avg", "min", "max"]
    argument: Expression | None


Expression = (
    Literal
    | Parameter
    | Field
    | Arithmetic
    | Negative
    | Absolute
    | Comparison
    | And
    | Or
    | Not
    | In
    | Between
    | Like
    | IsNull
    | HasConcept
    | ContainsSmarts
    | Aggregate
)


# Clauses


@dataclass(frozen=True)
class Output(Node):
    """`expression [AS name]`. Without `AS`, a plain field's name or the expression's text."""

    expression: Expression
    name: str


@dataclass(frozen=True)
class Star(Node):
    """`*` among the outputs."""


Outputs = tuple[Output | Star, ...]


@dataclass(frozen=True)
class Ordering(Node):
    expression: Expression
    descending: bool = False


@dataclass(frozen=True)
class Option(Node):
    """`name = value` inside `WITH (…)`, with the name in lower case."""

    name: str
    value: Constant


@dataclass(frozen=True)
class Assignment(Node):
    target: Field
    value: Expression


@dataclass(frozen=True)
class StoredGraph(Node):
    id: Constant


@dataclass(frozen=True)
class SmilesGraph(Node):
    smiles: Constant


GraphSource = StoredGraph | SmilesGraph | Parameter


@dataclass(frozen=True)
class Outcome(Node):
    """`ON field [BY gap]`."""

    field: Field
    gap: Constant | None = None


Mode = typing.Literal["exact", "funnel", "scan"]


# Statements


@dataclass(frozen=True)
class Search(Node):
    """`COUNTERFACTUAL OF`, or `SIMILAR TO` when `outcome` is None.

    Without `ON`, a counterfactual's outcome is `Outcome(Field("label"))`.
    """

    source: GraphSource
    outcome: Outcome | None
    collection: Name | None = None
    where: Expression | None = None
    within: Constant | None = None
    mode: Mode = "exact"
    limit: Constant | None = None
    outputs: Outputs | None = None
    explained: bool = False


@dataclass(frozen=True)
class Explain(Node):
    source: GraphSource
    collection: Name | None = None
    outputs: Outputs | None = None


@dataclass(frozen=True)
class TrainExplainer(Node):
    collection: Name
    where: Expression | None = None
    options: tuple[Option, ...] = ()


@dataclass(frozen=True)
class Pairs(Node):
    outcome: Outcome
    collection: Name | None = None
    where: Expression | None = None
    within: Constant | None = None
    limit: Constant | None = None
    outputs: Outputs | None = None


@dataclass(frozen=True)
class Rules(Node):
    outcome: Outcome
    collection: Name | None = None
    where: Expression | None = None
    within: Constant | None = None
    limit: Constant | None = None


@dataclass(frozen=True)
class Select(Node):
    outputs: Outputs
    collection: Name
    where: Expression | None = None
    group_by: tuple[Expression, ...] = ()
    order_by: tuple[Ordering, ...] = ()
    limit: Constant | None = None
    offset: Constant | None = None


@dataclass(frozen=True)
class Insert(Node):
    """`INSERT`, or `UPSERT` when `replace` is set."""

    collection: Name
    graphs: Parameter
    replace: bool = False


@dataclass(frozen=True)
class Update(Node):
    collection: Name
    assignments: tuple[Assignment, ...]
    where: Expression | None = None


@dataclass(frozen=True)
class UpdateFrom(Node):
    collection: Name
    rows: Parameter


@dataclass(frozen=True)
class Delete(Node):
    collection: Name
    where: Expression


@dataclass(frozen=True)
class CreateCollection(Node):
    collection: Name
    if_not_exists: bool = False
    options: tuple[Option, ...] = ()


@dataclass(frozen=True)
class DropCollection(Node):
    collection: Name
    if_exists: bool = False


@dataclass(frozen=True)
class CreateIndex(Node):
    collection: Name
    options: tuple[Option, ...] = ()


@dataclass(frozen=True)
class ShowCollections(Node):
    pass


@dataclass(frozen=True)
class ShowIndex(Node):
    collection: Name


@dataclass(frozen=True)
class ShowConcepts(Node):
    collection: Name


@dataclass(frozen=True)
class ShowExplainer(Node):
    collection: Name


@dataclass(frozen=True)
class ShowJobs(Node):
    pass


@dataclass(frozen=True)
class CancelJob(Node):
    id: Constant


Command = (
    Search
    | Pairs
    | Rules
    | Explain
    | TrainExplainer
    | Select
    | Insert
    | Update
    | UpdateFrom
    | Delete
    | CreateCollection
    | DropCollection
    | CreateIndex
    | ShowCollections
    | ShowIndex
    | ShowConcepts
    | ShowExplainer
    | ShowJobs
    | CancelJob
)


@dataclass(frozen=True)
class Plan(Node):
    """`PLAN`, or `PROFILE` when `run` is set."""

    command: Command
    run: bool = False


Statement = Command | Plan
