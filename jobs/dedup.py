"""`spark-submit jobs/dedup.py ARGS` is `wed dedup ARGS`."""

from wed_spark.cli.app import main

if __name__ == "__main__":
    main("dedup")
