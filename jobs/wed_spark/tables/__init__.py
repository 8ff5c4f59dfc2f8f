"""Users' files and catalog tables to DataFrames."""
