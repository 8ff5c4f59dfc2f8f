"""Word embedding based edit distance in NumPy. Internal: programs import from `wed_spark`."""
