"""Each collection's explainer: training it aside, swapping it in, and keeping it loaded."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from cfgdb.control import Control
from cfgdb.engine.catalog import Catalog
from cfgdb.engine.collection import Collection, View
from cfgdb.engine.table import StoredField
from cfgdb.errors import Error
from cfgdb.explainer.explanation import Example
from cfgdb.explainer.options import ExplainerOptions

# The model imports torch, which takes seconds.
if TYPE_CHECKING:
    from cfgdb.explainer.model import Explainer

EXPLAINER = "explainer"


class Explainers:
    def __init__(self, catalog: Catalog, device: str) -> None:
        self._catalog = catalog
        self._device = device
        self._loaded: dict[str, tuple[tuple[int, int], Explainer]] = {}

    def train(
        self,
        collection: Collection,
        target: StoredField,
        examples: Sequence[Example],
        options: ExplainerOptions,
        control: Control,
    ) -> dict[str, Any]:
        """Nothing is written until training has ended, and then all of it in one commit."""
        from cfgdb.explainer.training import train

        width = collection.descriptor.feature_width
        explainer, figures = train(examples, width, options, self._device, control)
        weights = explainer.to_bytes()
        with self._catalog.write(control) as writer:
            now = writer.collection(collection.name)
            if now.identity != collection.identity:
                raise Error("cancelled", f"{collection.name!r} was replaced during training.")
            version = now.descriptor.explainer_version + 1
            writer.transaction.put_model(now.descriptor.number, EXPLAINER, weights)
            writer.describe(
                replace(now.descriptor, explainer_version=version, explainer_target=target)
            )
        return {"explainer_version": version, **figures}

    def of(self, view: View, collection: Collection) -> "Explainer":
        from cfgdb.explainer.model import Explainer

        descriptor = collection.descriptor
        stamp = descriptor.number, descriptor.explainer_version
        loaded = self._loaded.get(collection.name)
        if loaded is None or loaded[0] != stamp:
            weights = view.transaction.model(descriptor.number, EXPLAINER)
            assert weights is not None
            loaded = self._loaded[collection.name] = stamp, Explainer.from_bytes(weights)
        return loaded[1]
