"""Node embeddings, concepts, and the distance Δ with its bounds and solvers."""
