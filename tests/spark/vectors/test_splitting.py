from importlib.resources import files

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from safetensors.numpy import load_file

from wed_core.text import ANY_1, ENGLISH_1, ENGLISH_2
from wed_spark.vectors.pieces import default_table
from wed_spark.vectors.splitting import piece_encoder, split_each, split_in_lines
from wed_spark.vectors.table import fingerprint_of, piece_table


@pytest.fixture(scope="module")
def encode():
    return piece_encoder(default_table().arrays["tokenizer"].tobytes().decode())


@given(text=st.text(), rules=st.sampled_from([ENGLISH_1, ENGLISH_2, ANY_1]))
@example(text="a <s> </s> <unk> <0x0A> ▁ ▁▁ x▁y 12 🙂 什么\n" * 9, rules=ENGLISH_2)
def test_tokens_cut_up_together_have_the_pieces_that_they_have_alone(encode, text, rules):
    tokens = rules.tokenize(text)
    alone = split_each(encode, default_table().header.options, tokens)
    assert list(map(list, split_in_lines(encode, tokens))) == list(map(list, alone))


def test_the_default_tables_header_is_what_its_files_hold():
    table, package = default_table(), files("wed_default_vectors")
    matrix = load_file(str(package / "weights.safetensors"))["embedding.weight"]
    tokenizer = (package / "tokenizer.json").read_text(encoding="utf-8")
    assert piece_table(matrix, tokenizer, "wordllama", "", None).header == table.header
    assert fingerprint_of(table.arrays, table.header.options) == table.header.fingerprint
