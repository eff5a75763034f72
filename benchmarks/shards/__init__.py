"""Work per shard and the cost of coordination, on a Ray cluster in one machine."""
