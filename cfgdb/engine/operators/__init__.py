"""The nodes of a plan. Each says what it does for PLAN, and is counted and timed for PROFILE."""
