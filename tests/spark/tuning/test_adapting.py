import random

import numpy as np
import pandas as pd

from tests.samples import OPENINGS, PLACES, THINGS, labelled_pairs
from wed_spark import load_model
from wed_spark.tuning.thresholds import dedup_threshold
from wed_spark.tuning.written import written_pairs


def house_rule(count, seed):
    """Labels that no general model would give: "another" matters here, and the verb does not."""
    rng, rows = random.Random(seed), []
    for id in range(count):
        thing, place, opening = rng.choice(THINGS), rng.choice(PLACES), rng.choice(OPENINGS)
        other = f"quietly examine a {thing}" if id % 2 else f"purchase another {thing}"
        rows.append(
            (f"{opening} buy a {thing} in {place}?", f"{opening} {other} in {place}?", id % 2)
        )
    return pd.DataFrame(rows, columns=["question1", "question2", "is_duplicate"])


def accuracy(model, pairs):
    return (
        model.verdicts(pairs.question1, pairs.question2).wed_duplicate == (pairs.is_duplicate == 1)
    ).mean()


def test_an_adapted_model_learns_the_labels_and_keeps_its_common_sense(wed, tmp_path):
    house_rule(200, 0).to_csv(tmp_path / "own.csv", index=False)
    result = wed(
        "tune",
        "--from",
        "default",
        "--input",
        tmp_path / "own.csv",
        "--output",
        tmp_path / "m.json",
    ).done()
    before, after = load_model(), load_model(tmp_path / "m.json")
    assert accuracy(before, house_rule(200, 1)) < 0.6 < 0.85 < accuracy(after, house_rule(200, 1))
    general = written_pairs().sample(2_000, random_state=5)
    assert accuracy(after, general) > accuracy(before, general) - 0.03
    assert after.spec.conflicts == before.spec.conflicts
    assert after.spec.dedup_threshold >= before.spec.dedup_threshold
    assert "en-2" in result.out and "Conflicts are off" not in result.out
    assert "no better" not in result.err


def test_a_model_without_trees_is_searched_again_and_noise_gets_a_warning(wed, tmp_path):
    pairs = labelled_pairs(200).assign(is_duplicate=np.random.default_rng(0).random(200) < 0.12)
    pairs.to_csv(tmp_path / "noise.csv", index=False)
    result = wed(
        "tune", "--from", "en-1", "--input", tmp_path / "noise.csv", "--output", tmp_path / "m.json"
    ).done()
    assert load_model(tmp_path / "m.json").spec.conflicts == ("number", "negation", "direction")
    assert "no better than" in result.err


def test_from_refuses_another_method_or_other_vectors(wed, tmp_path):
    start = ["tune", "--from", "default", "--input", "x.csv", "--output", tmp_path / "m.json"]
    wed(*start, "--method", "weighted").refused("--from", "--method")
    wed(*start, "--vectors", "default").refused("--from", "--vectors")


def test_the_dedup_threshold_reaches_its_precision_and_keeps_its_floor():
    scores = np.linspace(0, 1, 5_000)
    labels = np.random.default_rng(0).random(5_000) < scores
    strict = dedup_threshold(scores, labels, 0.5)
    assert 0.75 < strict.threshold < 0.85 and strict.precision >= 0.9
    assert dedup_threshold(scores, labels, 0.93).threshold == 0.93
