"""The scorer inside Spark, and the score job."""
