"""Sentence encoders in ONNX form: a vector for a whole text."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wed_core.arrays import Floats, Ints
from wed_core.byte_vectors import cosines, quantised
from wed_spark.errors import WedError
from wed_spark.model.fields import fields, typed
from wed_spark.storage.fetching import local_copy
from wed_spark.vectors.splitting import piece_encoder
from wed_spark.vectors.table import VectorTable, fingerprint_of

_NETWORKS = ("onnx/model.onnx", "model.onnx")
_POOLED = "sentence_embedding"  # the output of a network that pools for itself
_MAX_PIECES, _MAX_CHARACTERS = 128, 2_000
# As tokenizer.json has them: the library's calls for these differ between its versions.
_UNPADDED_AND_CUT = {
    "padding": None,
    "truncation": {
        "direction": "Right",
        "max_length": _MAX_PIECES,
        "strategy": "LongestFirst",
        "stride": 0,
    },
}
_PIECES_AT_ONCE = 512
_INSTALL = 'Install the extra: pip install ".[sentences]" in the project\'s folder, on every node'


@dataclass(frozen=True)
class Sentences:
    """A model file's `sentences`. `prefix` goes before every text, as e5 wants."""

    encoder: str
    fingerprint: str | None = None
    pooling: str = "mean"
    prefix: str = ""

    def __post_init__(self) -> None:
        if self.pooling not in ("mean", "first"):
            raise ValueError(f'pooling is "{self.pooling}", but must be mean or first')

    def to_json(self) -> dict[str, Any]:
        """Return the keys that are set."""
        return {key: value for key, value in asdict(self).items() if value}

    @classmethod
    def from_json(cls, value: Any) -> "Sentences":
        """Check and read a model file's `sentences`."""
        given = fields(value, "sentences", ("encoder",), ("fingerprint", "pooling", "prefix"))
        return cls(**{key: typed(item, str, key) for key, item in given.items()})


def with_encoder(table: VectorTable, sentences: Sentences) -> tuple[VectorTable, Sentences]:
    """Pack an encoder's two files into a word table, so that they travel as its vectors do."""
    _onnxruntime()
    files = {
        "network": _fetch(sentences, _NETWORKS),
        "pieces": _fetch(sentences, ["tokenizer.json"]),
    }
    arrays = {name: np.memmap(file, np.uint8, "r") for name, file in files.items()}
    found = fingerprint_of(arrays, None)
    if sentences.fingerprint not in (None, found):
        raise WedError(
            f"The model was made with another sentence encoder: it records the fingerprint "
            f"{sentences.fingerprint}, and {sentences.encoder} has {found}. Restore that encoder, "
            "or tune again."
        )
    header = replace(
        table.header, fingerprint=fingerprint_of({}, [table.header.fingerprint, found])
    )
    return VectorTable(header, {**table.arrays, **arrays}), replace(sentences, fingerprint=found)


def _fetch(sentences: Sentences, names: Sequence[str]) -> Path:
    source, cause = sentences.encoder, f"it has no {' or '.join(names)}"
    for name in names:
        if not source.startswith("hf:"):
            if (file := local_copy(source) / name).is_file() and file.stat().st_size:
                return file
            continue
        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(source.removeprefix("hf:"), name))
        except Exception as error:  # the hub's client raises its own errors and its HTTP library's
            cause = f"its {names[0]} could not be fetched ({str(error).strip().splitlines()[0]})"
    raise WedError(
        f"Cannot use the sentence encoder {source}: {cause}. Run once where there is a network, "
        "and copy the Hugging Face cache (HF_HOME) here; or put model.onnx and tokenizer.json in a "
        'folder, and name that in the model\'s "sentences"; or use en-2, which needs no download.'
    )


def _onnxruntime() -> Any:
    try:
        import onnxruntime
    except ImportError as error:
        raise WedError(
            f"This model needs ONNX Runtime for its sentence encoder. {_INSTALL}; or use en-2."
        ) from error
    return onnxruntime


class SentenceEncoder:
    """Texts to vectors. Only texts of one length share a batch, so none is ever padded."""

    def __init__(self, table: VectorTable, sentences: Sentences) -> None:
        runtime, self._settings = _onnxruntime(), sentences
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4  # Spark has a worker a core
        try:
            self._network = runtime.InferenceSession(table.arrays["network"].tobytes(), options)
            definition = json.loads(table.arrays["pieces"].tobytes())
            self._encode = piece_encoder(json.dumps(definition | _UNPADDED_AND_CUT))
            self.dimensions = self._run(np.array([self._encode(["a"])[0].ids])).shape[1]
        except Exception as error:  # both libraries raise their own classes
            raise WedError(
                f"Cannot run the sentence encoder {sentences.encoder}: {str(error)[:300]}. It must "
                "be one ONNX file that takes input_ids and returns a vector for each."
            ) from error

    def embed(self, texts: pa.Array) -> Ints:
        """Return a row of bytes for each text, as a corpus stores it. Equal texts run once."""
        distinct = pc.utf8_slice_codeunits(texts, 0, _MAX_CHARACTERS).dictionary_encode()
        spelt = [self._settings.prefix + text for text in distinct.dictionary.to_pylist()]
        ids = [encoding.ids for encoding in self._encode(spelt)]
        lengths = np.array(list(map(len, ids)))
        vectors = np.zeros((len(ids), self.dimensions), np.int8)
        for length in np.unique(lengths[lengths > 0]).tolist():
            same, step = np.flatnonzero(lengths == length), _PIECES_AT_ONCE // length
            for rows in np.split(same, range(step, len(same), step)):
                vectors[rows] = quantised(self._run(np.array([ids[row] for row in rows])))
        return vectors[distinct.indices.to_numpy()]

    def cosines(self, left: pa.Array, right: pa.Array) -> Floats:
        """Return each pair's cosine."""
        vectors = self.embed(pa.concat_arrays([left, right]))
        parts = (np.array_split(side, 1 + len(left) // 8_192) for side in np.split(vectors, 2))
        return np.concatenate(list(map(cosines, *parts)))

    def _run(self, ids: Any) -> Floats:
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        feed = {wanted.name: given[wanted.name] for wanted in self._network.get_inputs()}
        names = [output.name for output in self._network.get_outputs()]
        [states] = self._network.run([_POOLED if _POOLED in names else names[0]], feed)
        if states.ndim == 2:
            return np.asarray(states)
        return np.asarray(states.mean(axis=1) if self._settings.pooling == "mean" else states[:, 0])
