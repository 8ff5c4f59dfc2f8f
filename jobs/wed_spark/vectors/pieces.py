"""Sub-word tables: the default one, and the input embeddings of Hugging Face models."""

import json
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from safetensors import safe_open

from wed_spark.errors import WedError
from wed_spark.vectors.table import VectorTable, piece_table

_TABLE_NAMES = (
    "word_embeddings.weight", "wte.weight", "embed_tokens.weight", "shared.weight",
    "tok_embeddings.weight", "embedding.weight", "embeddings",
)  # fmt: skip


@cache
def default_table() -> VectorTable:
    """Read WordLlama's files from its wheel. Its own `load()` would go to the network."""
    package = Path(str(distribution("wordllama").locate_file("wordllama")))
    with safe_open(package / "weights" / "l2_supercat_256.safetensors", "numpy") as weights:
        matrix = weights.get_tensor("embedding.weight")
    definition = package / "tokenizers" / "l2_supercat_tokenizer_config.json"
    # Its releases differ in the last line end alone, which must not change the fingerprint.
    tokenizer = definition.read_text(encoding="utf-8").rstrip() + "\n"
    return piece_table(matrix, tokenizer, "wordllama", "", None)


def hub_table(name: str) -> VectorTable:
    """Download a model's tokenizer and weights, or take them from the Hugging Face cache."""
    from huggingface_hub import hf_hub_download

    files = []
    for file in ("tokenizer.json", "model.safetensors"):
        try:
            files.append(Path(hf_hub_download(name, file)))
        except Exception as error:  # the hub's client raises its own errors and its HTTP library's
            raise WedError(
                f"its {file} could not be fetched ({str(error).strip().splitlines()[0]}). "
                "Check the name, or run `wed vectors convert` where there is a network and use its "
                "output"
            ) from error
    return model_table(*files)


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
