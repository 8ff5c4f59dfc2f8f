"""`spark-submit jobs/score.py ARGS` is `wed score ARGS`."""

from wed_spark.cli.app import main

if __name__ == "__main__":
    main("score")
