"""Dedup without Spark: `python corpus_job.py IN OUT`."""

import sys

import pandas as pd

from wed_spark import build_corpus

if __name__ == "__main__":
    source, output = sys.argv[1:]
    questions = pd.read_parquet(source)
    build_corpus(questions.question, questions.qid).duplicates().to_parquet(output)
