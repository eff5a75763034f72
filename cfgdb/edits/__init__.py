"""What differs between two graphs: an alignment of their nodes, and the script that it implies."""
