import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wed_core.trees import MAX_LEAVES, Forest

GRID = [0, 0.25, 0.5, 1]
trees = st.recursive(
    st.floats(-3, 3),
    lambda tree: st.tuples(st.integers(0, 2), st.sampled_from(GRID), tree, tree).map(list),
    max_leaves=40,
)


def leaf(tree, pair):
    while isinstance(tree, list):
        tree = tree[3] if pair[tree[0]] > tree[1] else tree[2]
    return tree


@pytest.mark.oldest
@given(st.lists(trees, max_size=5), st.sampled_from([0, 1, 63, 65, 1_100]))
def test_every_pair_gets_the_leaves_that_a_walk_down_the_trees_finds(some, pairs):
    features = np.random.default_rng(0).choice([*GRID, np.nan], (3, pairs)).astype(np.float32)
    walked = [0.5 + sum(leaf(tree, pair) for tree in some) for pair in features.T]
    assert Forest(0.5, tuple(some)).logits(features) == pytest.approx(walked, abs=1e-12)


def test_the_deepest_tree_that_a_model_may_have_reaches_each_leaf():
    tree = 0.0
    for value in range(1, MAX_LEAVES):
        tree = [0, value - 0.5, tree, float(value)]
    values = np.arange(MAX_LEAVES, dtype=np.float32)
    assert Forest(0, (tree,)).logits(values[None]).tolist() == values.tolist()
