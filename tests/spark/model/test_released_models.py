import json

import numpy as np
import pytest

from tests.samples import GOLDEN
from wed_core.conflicts.screen import KINDS
from wed_spark import load_model


@pytest.mark.oldest
@pytest.mark.parametrize(("name", "file"), [("en-1", "awkward-1"), ("en-boosted-1", "awkward-1")])
def test_awkward_texts_keep_their_tokens_scores_and_verdicts(name, file):
    rows = list(map(json.loads, (GOLDEN / f"{file}.jsonl").read_bytes().splitlines()))
    model = load_model(name)
    verdicts = model.judge(*zip(*(row["texts"] for row in rows), strict=True))
    scores, conflicts, duplicates = zip(*(row[name] for row in rows), strict=True)
    assert verdicts.score == pytest.approx(np.array(scores, float), abs=1e-4, nan_ok=True)
    assert tuple((None, *KINDS)[code] for code in verdicts.conflict) == conflicts
    assert tuple(verdicts.duplicate(model.threshold)) == duplicates
    for row in rows:
        assert [" ".join(model.spec.rules.tokenize(text)) for text in row["texts"]] == row["tokens"]
