"""SemHash with the default vectors: `python semhash_job.py IN OUT THRESHOLD`."""

import sys
from typing import Any

import numpy as np
import pandas as pd
from model2vec import StaticModel
from semhash import SemHash
from tokenizers import Tokenizer

from wed_spark.vectors.pieces import default_table

if __name__ == "__main__":
    source, output, threshold = sys.argv[1:]
    arrays = default_table().arrays
    tokenizer = Tokenizer.from_str(arrays["tokenizer"].tobytes().decode())
    model: Any = StaticModel(arrays["matrix"].astype(np.float32), tokenizer, normalize=True)
    questions = pd.read_parquet(source)
    index = SemHash.from_records(questions.to_dict("records"), columns=["question"], model=model)
    result = index.self_deduplicate(float(threshold))
    kept = {found.record["qid"]: found.duplicate_of["qid"] for found in result.filtered}
    clusters = pd.DataFrame(
        {"id": questions.qid, "cluster_id": [kept.get(id, id) for id in questions.qid]}
    )
    clusters.to_parquet(output)
