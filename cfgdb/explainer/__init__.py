"""RC-GNN: a classifier that names the subgraph behind each prediction, and the graphs like it."""
