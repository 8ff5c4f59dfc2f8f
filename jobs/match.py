"""`spark-submit jobs/match.py ARGS` is `wed match ARGS`."""

from wed_spark.cli.app import main

if __name__ == "__main__":
    main("match")
