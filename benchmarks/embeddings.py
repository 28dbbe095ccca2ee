"""Real sentence embeddings: sentences of Python's own docstrings under all-MiniLM-L6-v2.

The model is by Sentence Transformers (Apache 2.0), in Xenova's ONNX export. It needs the extra
`embeddings`, and is downloaded on first use. The rows are then kept in ~/.cache/kbpipe.
"""

import ast
import re
import sysconfig
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.workers import row_blocks

MODEL = "Xenova/all-MiniLM-L6-v2"
_PACKAGES = ("huggingface_hub", "onnxruntime", "tokenizers")
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)
_LEFT_OUT = {"site-packages", "test", "tests", "idle_test"}


def _cached(count: int) -> Path:
    return Path.home() / ".cache" / "kbpipe" / f"docstrings_minilm_{count}.npy"


def available(count: int) -> bool:
    return _cached(count).exists() or all(map(find_spec, _PACKAGES))


def sentences(count: int) -> list[str]:
    """Distinct ones, of 4 to 20 words, drawn from the standard library."""
    home, found = Path(sysconfig.get_path("stdlib")), set()
    for path in home.rglob("*.py"):
        if _LEFT_OUT.isdisjoint(path.relative_to(home).parts):
            for node in ast.walk(ast.parse(path.read_bytes())):
                text = ast.get_docstring(node) if isinstance(node, _DOCUMENTED) else None
                found.update(re.split(r"(?<=\.) ", " ".join((text or "").split())))
    short = sorted(text for text in found if 4 <= len(text.split()) <= 20)
    return [short[k] for k in np.random.default_rng(0).choice(len(short), count, replace=False)]


def embedded(texts: list[str]) -> Array:
    """The mean of each text's token vectors, at length 1, as the model's authors prescribe."""
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    model = InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    rows = np.empty((len(texts), 384), dtype=np.float32)
    by_length = np.argsort([len(text) for text in texts])  # so that little is padding
    for block in row_blocks(len(texts), 64):
        tokens = tokenizer.encode_batch([texts[k] for k in by_length[block]])
        ids, mask = np.array([t.ids for t in tokens]), np.array([t.attention_mask for t in tokens])
        longest = mask.sum(axis=1).max()
        ids, mask = ids[:, :longest].astype(np.int64), mask[:, :longest].astype(np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        rows[by_length[block]] = (model.run(None, inputs)[0] * mask[..., None]).sum(axis=1)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def sentence_embeddings(count: int) -> Array:
    path = _cached(count)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, embedded(sentences(count)))
    return np.load(path).astype(float)
