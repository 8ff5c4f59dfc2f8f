"""`spark-submit jobs/compare.py ARGS` is `wed compare ARGS`."""

from wed_spark.cli.app import main

if __name__ == "__main__":
    main("compare")
