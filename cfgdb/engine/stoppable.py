"""A view that makes any loop over stored graphs stop when its statement is cancelled."""

from cfgdb.control import Control
from cfgdb.engine.collection import Collection, View
from cfgdb.graph import Structure
from cfgdb.index.arrays import Counts


class StoppableView(View):
    def __init__(self, view: View, control: Control) -> None:
        super().__init__(view.transaction, view.collections)
        self._control = control

    def row_of(self, collection: Collection, graph_id: str) -> int | None:
        self._control.check()
        return super().row_of(collection, graph_id)

    def structure(self, collection: Collection, row: int) -> Structure:
        self._control.check()
        return super().structure(collection, row)

    def node_entries(self, collection: Collection, row: int) -> Counts:
        self._control.check()
        return super().node_entries(collection, row)
