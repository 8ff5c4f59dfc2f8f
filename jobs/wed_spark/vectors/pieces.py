"""Sub-word tables: the default one, and the input embeddings of Hugging Face models."""

import json
from dataclasses import replace
from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np
from safetensors import safe_open

from wed_spark.errors import WedError
from wed_spark.vectors.hub import HubModel
from wed_spark.vectors.table import Header, VectorTable, piece_table

_TABLE_NAMES = (
    "word_embeddings.weight", "wte.weight", "embed_tokens.weight", "shared.weight",
    "tok_embeddings.weight", "embedding.weight", "embeddings",
)  # fmt: skip
# What `piece_table` finds in the default files. It would read every byte of them at each start.
_DEFAULT = Header(
    "pieces", "wordllama", 32_000, 256, 13.343074798583984, "a209baf86c94d13e97f1dc302a6a914e",
    {"word_prefix": "", "unknown_piece": None}, {"zero_rows": 0},
)  # fmt: skip
_MATRIX_STARTS = 96  # bytes into its file, after safetensors' own header


@cache
def default_table() -> VectorTable:
    """Map WordLlama's two files, which setup.py has checked and made a package of."""
    try:
        package = files("wed_default_vectors")
    except ModuleNotFoundError as error:
        raise WedError(
            "The default vectors are missing, since wed-spark was not installed by pip. "
            "Run `pip install .` in the project's folder."
        ) from error
    shape = _DEFAULT.words, _DEFAULT.dimensions
    try:
        matrix = np.memmap(str(package / "weights.safetensors"), "<f2", "r", _MATRIX_STARTS, shape)
        tokenizer = np.memmap(str(package / "tokenizer.json"), np.uint8, "r")
    except (OSError, ValueError) as error:
        raise WedError(
            f"The default vectors in {package} are damaged ({error}). Install wed-spark again."
        ) from error
    return VectorTable(_DEFAULT, {"matrix": np.asarray(matrix), "tokenizer": np.asarray(tokenizer)})


def hub_table(source: str) -> VectorTable:
    """Download a model's tokenizer and weights, or take them from the Hugging Face cache."""
    try:
        model = HubModel.of(source)
        tokenizer, weights = model.file("tokenizer.json"), model.file("model.safetensors")
    except WedError as error:
        raise WedError(
            f"{error}. Check the name, or run `wed vectors convert` where there is a network and "
            "use its output"
        ) from error
    return replace(model_table(tokenizer, weights), pinned=str(model))


def model_table(tokenizer_file: Path, weights_file: Path) -> VectorTable:
    """Read the input embedding table of a transformer, and nothing else of it."""
    with safe_open(weights_file, "numpy") as weights:
        names = [key for end in _TABLE_NAMES for key in list(weights.keys()) if key.endswith(end)]
        if not names:
            raise WedError(f"it has no tensor named like {', '.join(_TABLE_NAMES)}")
        if weights.get_slice(names[0]).get_dtype() == "BF16":
            raise WedError("its weights are bfloat16, which NumPy lacks; save them as float32")
        matrix = weights.get_tensor(names[0]).astype(np.float32, copy=False)
    definition = json.loads(tokenizer_file.read_bytes()) | {"padding": None, "truncation": None}
    model = definition["model"]
    added = {token["content"]: token["id"] for token in definition.get("added_tokens") or []}
    if max(len(model["vocab"]), max(added.values(), default=0) + 1) > len(matrix):
        raise WedError("its tokenizer has more pieces than its table has rows")
    vocabulary = added | (model["vocab"] if isinstance(model["vocab"], dict) else {})
    unknown = model.get("unk_id", vocabulary.get(model.get("unk_token")))
    # GPT-2 and its kin spell a word in running text with the space before it.
    prefix = " " if "ByteLevel" in json.dumps(definition.get("pre_tokenizer")) else ""
    return piece_table(matrix, json.dumps(definition), "huggingface", prefix, unknown)
