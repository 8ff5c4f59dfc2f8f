"""What every Spark job shares."""
