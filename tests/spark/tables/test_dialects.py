import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wed_spark import WedError
from wed_spark.tables.columns import PairColumns
from wed_spark.tables.layout import find_layout
from wed_spark.tables.options import Source
from wed_spark.tables.records import records

HEADER = ["id", "question1", "question2"]
ROWS = [
    ["007", 'He said "no", twice', "NA"],
    ["2", "two\nlines; here", "null"],
    ["3", "C:\\", "tab\there"],
]


def parse(text, **flags):
    source = Source(**flags)
    layout = find_layout(text, "f", source, PairColumns().expected())
    found = list(records(io.StringIO(text, newline=""), layout, source.quote, "f"))
    return [r.fields for r in found if not r.reason], [(r.line, r.raw) for r in found if r.reason]


def written(rows, **style):
    text = io.StringIO()
    csv.writer(text, **style).writerows(rows)
    return text.getvalue()


cells = st.text(st.sampled_from("ab ,;\t\"\n\\'é"), max_size=8)


@given(
    st.lists(st.tuples(st.just("1"), cells, cells).map(list), max_size=5),
    st.sampled_from(",;|\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_csv_writer_wrote_is_read_back_or_called_ambiguous(rows, separator, quoting):
    try:
        assert parse(written([HEADER, *rows], delimiter=separator, quoting=quoting)) == (rows, [])
    except WedError as error:
        assert separator == "\t" and "--quote" in str(error)


@pytest.mark.parametrize(
    "text",
    [
        "Exported pairs, March\n\n" + written([HEADER, *ROWS]),
        "Exported pairs,,\n,,\n" + written([HEADER, *ROWS]) + ",,\n\n",
        "sep=;\r\n" + written([HEADER, *ROWS], delimiter=";"),
        written([[" ID ", "Question1 ", " QUESTION2"], *ROWS]),
        written([HEADER, *ROWS], delimiter="\t", lineterminator="\n"),
        written([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
        written([HEADER, ROWS[0]]) + "\ufeff" + written([HEADER, *ROWS[1:]], quoting=csv.QUOTE_ALL),
        written([HEADER, *ROWS]).replace("\r\n", "\r"),
        written([HEADER, *ROWS], doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL),
    ],
    ids=[
        "title",
        "padded title",
        "sep line",
        "padded names",
        "quoted tabs",
        "joined",
        "joined with marks",
        "old mac",
        "backslashes",
    ],
)
def test_a_file_as_people_save_it_gives_the_same_rows(text):
    assert parse(text) == (ROWS, [])


def test_bare_quotes_in_a_tab_separated_file_stay_text():
    rows = [["1", '"Stop," he said.', 'a 5" nail'], ["2", '"All quoted"', '"never closed']]
    assert parse("".join("\t".join(row) + "\n" for row in [HEADER, *rows])) == (rows, [])


def test_quotes_far_below_the_head_are_judged_where_they_start():
    plain = [["1", "a", "b"]] * 12_000
    assert parse(written([HEADER, *plain, ROWS[0]], delimiter="\t"))[0][-1] == ROWS[0]
    assert (
        parse(written([HEADER, *plain], delimiter="\t") + '2\t"Stop," he said\tb\n')[0][-1][1]
        == '"Stop," he said'
    )


def test_an_ambiguous_dialect_names_its_flag_and_the_flag_settles_it():
    text = 'id\tquestion1\tquestion2\n1\t"Ulysses"\tb\n2\ta\tb\n'
    with pytest.raises(WedError, match="--quote"):
        parse(text)
    assert [parse(text, quote=quote)[0][0][1] for quote in ('"', "")] == ["Ulysses", '"Ulysses"']
    with pytest.raises(WedError, match="--separator"):
        parse("a,b;c\nd,e;f\n", header=False)


def test_a_broken_row_takes_no_other_row_with_it():
    good, bad = parse(
        'id,question1,question2\n1,"never closed,b\n2,a,b\n3,a\n4,"x, y",b\n5,a,b,c\n'
    )
    assert good == [["2", "a", "b"], ["4", "x, y", "b"]]
    assert bad == [(2, '1,"never closed,b'), (4, "3,a"), (6, "5,a,b,c")]


def test_backslashes_escape_only_inside_quotes():
    good, _ = parse('id,question1,question2\n1,"say \\"hi\\"",b\n2,C:\\Users\\,is \\n a line\n')
    assert good == [["1", 'say "hi"', "b"], ["2", "C:\\Users\\", "is \\n a line"]]


@pytest.mark.parametrize(
    "text", ["x,y,a,b\n1,2,c,d\n3,4,e,f\n", ",question\n3,4\n1,b\n", "a,b\nc,d,\ne,f,\n"]
)
def test_columns_by_position_take_no_row_for_the_header(text):
    assert find_layout(text, "f", Source(), [("3", "4")]).skip == 1
