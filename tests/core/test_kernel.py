import csv
import itertools
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.samples import GOLDEN, model_file
from wed_core.blocks import blocks
from wed_core.measure import EXACT_MATCH_BIAS, Measure
from wed_core.plain import align
from wed_core.texts import Texts
from wed_core.weights import Weights
from wed_spark import load_model
from wed_spark.model.loading import Model
from wed_spark.model.spec import ModelSpec
from wed_spark.vectors.table import word_table

WORDS = ["a", "b", "c", "d", "e", "f", "r2d2", "zero", "nan", "unknown", "42"]
MATRIX = np.random.default_rng(0).normal(size=(9, 6)).astype(np.float32)
MATRIX[7], MATRIX[8, 0] = 0, np.nan
TABLE = word_table(WORDS[:9], MATRIX, "test")

texts = st.lists(st.sampled_from(WORDS), min_size=1, max_size=30)
pairs = st.lists(st.tuples(texts, texts), min_size=1, max_size=6)
measures = st.builds(
    Measure,
    st.floats(-5, 25),
    st.floats(-20, 3),
    st.sampled_from([0, 0.3, 1, 2.5]),
    st.sampled_from([-2, -0.1, 0, 0.6]),
) | st.sampled_from([Measure(1, 0, 1, 1), Measure(3, 0, 0, 2), Measure(200, -150, 1, 0)])
weightings = st.sampled_from(
    [Weights(), Weights("norm", 0), Weights("norm", 2.5), Weights("idf", 1.5, 9, {"a": 9, "b": 2})]
)


def judge(some, measure, weights=Weights()):  # noqa: B008
    model = Model(ModelSpec("test", measure, 0.5, weights), TABLE)
    return model.judge([" ".join(a) for a, _ in some], [" ".join(b) for _, b in some])


@pytest.mark.oldest
def test_both_versions_give_the_golden_values(tmp_path):
    cases = list(csv.DictReader((GOLDEN / "cases.csv").read_text().splitlines()))
    assert len(cases) == 60
    for case in cases:
        weights = (
            {"kind": "norm", "power": float(case["power"])} if case["weights"] == "norm" else ...
        )
        model = load_model(
            model_file(
                tmp_path, weights=weights, **{k: float(case[k]) for k in ("w", "b", "lambda", "mu")}
            )
        )
        fast = model.judge([case["left"]], [case["right"]])
        plain = align(
            case["left"].split(),
            case["right"].split(),
            model.table,
            model.spec.measure,
            model.spec.weights,
        )
        expected = pytest.approx([float(case["distance"]), float(case["score"])], abs=1e-4)
        assert [fast.distance[0], fast.score[0]] == expected
        assert [plain.distance, plain.score] == expected


@given(pairs, measures, weightings)
def test_fast_equals_plain(some, measure, weights):
    plain = [align(a, b, TABLE, measure, weights).score for a, b in some]
    assert judge(some, measure, weights).score == pytest.approx(plain, abs=1e-4)


@given(pairs, measures, weightings)
def test_score_is_symmetric_and_independent_of_the_batch(some, measure, weights):
    alone = [judge([(b, a)], measure, weights).score[0] for a, b in some]
    assert judge(some, measure, weights).score == pytest.approx(alone, abs=1e-5)


@given(texts, texts, measures, weightings)
def test_alignment_spells_both_texts_and_its_costs_sum_to_the_distance(a, b, measure, weights):
    found = align(a, b, TABLE, measure, weights)
    assert [step.left for step in found.steps if step.left] == a
    assert [step.right for step in found.steps if step.right] == b
    assert sum(step.cost for step in found.steps) == pytest.approx(found.distance)


@given(texts, texts)
def test_without_vectors_or_context_it_is_the_edit_distance(a, b):
    @cache
    def common(i, j):
        if not i or not j:
            return 0
        return (
            common(i - 1, j - 1) + 1
            if a[i - 1] == b[j - 1]
            else max(common(i - 1, j), common(i, j - 1))
        )

    assert judge([(a, b)], Measure(0, EXACT_MATCH_BIAS)).distance[0] == len(a) + len(
        b
    ) - 2 * common(len(a), len(b))


@given(st.permutations(WORDS), st.permutations(WORDS), st.integers(1, 11), st.integers(1, 11))
def test_with_full_context_it_is_the_jaccard_variant(a, b, len_a, len_b):
    a, b = a[:len_a], b[:len_b]
    score = judge([(a, b)], Measure(0, EXACT_MATCH_BIAS, lam=1)).score[0]
    assert score == pytest.approx(2 * len(set(a) & set(b)) / (len_a + len_b))


def test_a_token_with_a_digit_matches_only_itself_and_keeps_its_weight():
    weight = (np.linalg.norm(MATRIX[6]) / TABLE.median_norm) ** 2
    found = judge(
        [(["r2d2"], ["unknown"]), (["r2d2"], ["r2d2"])], Measure(0, 50), Weights("norm", 2)
    )
    assert found.distance == pytest.approx([weight + 1, 0])
    assert judge([(["r2d2"], ["a"]), (["b"], ["a"])], Measure(0, 50)).score == pytest.approx([0, 1])


def test_blocks_hold_every_pair_once_within_the_budget_of_cells():
    lengths = list(itertools.product([1, 5, 40, 300], repeat=2)) * 20
    both = Texts.of([[1] * n for pair in lengths for n in pair])
    cut = list(blocks(both.take(slice(0, None, 2)), both.take(slice(1, None, 2)), cells=20_000))
    assert sorted(np.concatenate([block.rows for block in cut])) == list(range(len(lengths)))
    assert all(block.a.size * len(block.b) <= 20_000 or len(block.rows) == 1 for block in cut)
