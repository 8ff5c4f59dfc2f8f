"""`wed dedup`. `night` runs its steps: changes, candidates, decisions, groups and outputs."""
