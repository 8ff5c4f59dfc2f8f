"""`spark-submit jobs/tune.py ARGS` is `wed tune ARGS`."""

from wed_spark.cli.app import main

if __name__ == "__main__":
    main("tune")
