"""Operators that create, drop and describe collections, their indices and their explainers."""

from dataclasses import asdict, dataclass

from cfgdb.engine.collection import Collection
from cfgdb.engine.frames import Output
from cfgdb.engine.operators.base import Context, Operator
from cfgdb.graph import MoleculeOptions
from cfgdb.index.options import IndexOptions


@dataclass(frozen=True, eq=False)
class CreateCollection(Operator[Output]):
    name: str
    molecules: MoleculeOptions

    def describe(self) -> str:
        return self.name

    def run(self, context: Context) -> Output:
        existing = context.view.collections.get(self.name)
        if existing is None:
            context.writer.create(self.name, self.molecules)
        elif existing.descriptor.molecules != self.molecules:
            context.notes.append(f"{self.name!r} exists with other options, and keeps them.")
        return Output.single(collection=self.name, created=existing is None)


@dataclass(frozen=True, eq=False)
class DropCollection(Operator[Output]):
    name: str

    def describe(self) -> str:
        return self.name

    def run(self, context: Context) -> Output:
        exists = self.name in context.view.collections
        if exists:
            context.writer.drop(self.name)
        return Output.single(collection=self.name, dropped=exists)


@dataclass(frozen=True, eq=False)
class ShowCollections(Operator[Output]):
    def describe(self) -> str:
        return "by name"

    def run(self, context: Context) -> Output:
        columns = ["name", "graphs", "properties", "options", "index_version"]
        values = (
            (
                name,
                len(collection.table),
                list(collection.descriptor.property_kinds),
                asdict(collection.descriptor.molecules),
                collection.index_version,
            )
            for name, collection in sorted(context.view.collections.items())
        )
        return Output(columns, [dict(zip(columns, row, strict=True)) for row in values])


@dataclass(frozen=True, eq=False)
class CreateIndex(Operator[Output]):
    name: str
    options: IndexOptions

    def describe(self) -> str:
        options = self.options
        return f"{self.name}, {options.encoder} encoder, {options.concepts} concepts"

    def run(self, context: Context) -> Output:
        return _index_row(
            context, context.models.indexer.create(self.name, self.options, context.control)
        )


@dataclass(frozen=True, eq=False)
class ShowIndex(Operator[Output]):
    collection: Collection

    def describe(self) -> str:
        return self.collection.name

    def run(self, context: Context) -> Output:
        return _index_row(context, self.collection)


@dataclass(frozen=True, eq=False)
class ShowExplainer(Operator[Output]):
    collection: Collection

    def describe(self) -> str:
        return self.collection.name

    def why_empty(self, context: Context) -> str:
        return f"{self.collection.name!r} has no explainer yet."

    def run(self, context: Context) -> Output:
        descriptor = self.collection.descriptor
        columns = ["collection", "target", "explainer_version"]
        if descriptor.explainer_target is None:
            return Output(columns, [])
        row = self.collection.name, descriptor.explainer_target[0], descriptor.explainer_version
        return Output(columns, [dict(zip(columns, row, strict=True))])


def _index_row(context: Context, collection: Collection) -> Output:
    descriptor, index = collection.descriptor, collection.index
    options = (index.codebook.options if index else collection.index_options).model_dump()
    if index is None:
        context.notes.append("The collection is empty, so the index will be fitted when needed.")
    else:
        options["concepts"] = len(index.codebook.centroids)
    context.stats["index_version"] = collection.index_version
    return Output.single(
        collection=collection.name,
        index_version=collection.index_version,
        graphs=len(collection.table),
        fitted_on=descriptor.fitted_on,
        automatic=descriptor.automatic_index,
        dimensions=index and index.vectors.shape[1],
        distinct_embeddings=index and len(index.vectors),
        **options,
    )
