"""For each query, the most relevant stored questions, on Spark."""
