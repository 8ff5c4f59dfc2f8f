"""The stored state of `wed dedup`: its manifest, segments and decisions. No Spark."""
