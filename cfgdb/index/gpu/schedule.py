"""How both Sinkhorns cool. ε is a share of a problem's largest cost, and halves at each stage."""

FIRST_EPSILON = 1 / 8
STAGES = 8
ITERATIONS = 10
"""In each stage."""
