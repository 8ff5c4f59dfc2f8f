import random
import shutil
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.samples import GOLDEN
from wed_spark import WedError, open_corpus
from wed_spark.state.compaction import MAX_SMALL_SEGMENTS, SEGMENT_ROWS, worn_segments
from wed_spark.state.decisions import Decision, Decisions, reconcile
from wed_spark.state.files import ArrowPlace
from wed_spark.state.manifest import Segment
from wed_spark.state.runs import latest_state
from wed_spark.state.segments import read_segments

DECISIONS = st.lists(
    st.tuples(st.permutations("abcdef"), st.booleans()).map(lambda d: Decision(*d[0][:2], d[1])),
    max_size=25,
)


def contradict(decisions):
    sets = {id: {id} for id in "abcdef"}
    for first, second, same in decisions:
        if same:
            sets |= dict.fromkeys(joined := sets[first] | sets[second], joined)
    return any(second in sets[first] for first, second, same in decisions if not same)


@given(DECISIONS, st.integers(0, 25))
def test_the_standing_decisions_agree_and_the_latest_is_among_them(decisions, night):
    standing, overruled = reconcile(decisions)
    assert not contradict(standing) and standing[-1:] == decisions[-1:]
    assert bool(overruled) == contradict(decisions)
    pairs = [{frozenset(d[:2]) for d in some} for some in (decisions, standing + overruled)]
    assert pairs[0] == pairs[1]
    stored = Decisions(tuple(reconcile(decisions[:night])[0])).to_text().encode()
    assert reconcile([*Decisions.from_text(stored).standing, *decisions[night:]])[0] == standing


def test_years_of_nights_keep_few_files_and_rewrite_each_row_few_times():
    rng, segments, added, written, most = random.Random(0), [], 0, 0, 0
    for night in range(1_500):
        new, worn = rng.randint(1, 400), worn_segments(segments)
        rows = new + sum(segment.rows for segment in worn)
        segments = [s for s in segments if s not in worn] + [Segment(str(night), 1, rows)]
        added, written = added + new, written + rows
        most = max(most, len(segments) - added // (SEGMENT_ROWS // 4))
    assert most <= MAX_SMALL_SEGMENTS and written < 8 * added
    assert worn_segments([Segment("a", 1, 100, 26), Segment("b", 1, 100, 5)])[0].path == "a"


def groups(folder):
    state = latest_state(ArrowPlace.of(folder))
    state.model_spec(), state.tenants(), state.decisions()
    return {row["id"]: row["cluster_id"] for row in read_segments(state).to_pylist()}


@pytest.mark.parametrize("name", ["state-1", "state-2", "state-3"])
def test_any_one_file_lost_or_cut_gives_the_same_groups_or_is_named(name, tmp_path):
    folder = shutil.copytree(GOLDEN / name, tmp_path / name)
    whole, refusals = groups(folder), 0
    assert len(whole) >= 7 and whole[12] == 10
    for file in [path for path in folder.rglob("*") if path.is_file()]:
        content = file.read_bytes()
        for harmed in (None, b"", content[: len(content) // 2]):
            file.unlink() if harmed is None else file.write_bytes(harmed)
            try:
                assert groups(folder) == whole, file
            except WedError as error:
                # Format 1 listed no parts, so of a missing one it knows only the folder.
                unlisted = name == "state-1" and harmed is None and file.suffix == ".parquet"
                assert str(file.parent if unlisted else file) in str(error)
                refusals += 1
            file.write_bytes(content)
    assert refusals >= 9


def test_a_list_of_dropped_rows_without_its_columns_is_damage(tmp_path):
    state = latest_state(ArrowPlace.of(shutil.copytree(GOLDEN / "state-3", tmp_path / "state")))
    segment = state.manifest.segments[0]  # sound Parquet, but it has no column `file`
    with pytest.raises(WedError, match=f"damaged: .*{segment.name}"):
        read_segments(replace(state, manifest=replace(state.manifest, dropped=segment)))


def test_the_stored_state_of_format_3_is_searched_by_its_own_descriptions():
    corpus = open_corpus(GOLDEN / "state-3")
    [copy] = corpus.search("Why is the sky blue?", 1, within={"site": 7})
    assert (copy.cluster_id, copy.score, copy.columns) == (20, 1, {"votes": 3})
    [near] = corpus.search("How can I reset the router's password?", 1, within={"site": 7})
    assert (near.cluster_id, near.duplicate) == (10, True)
