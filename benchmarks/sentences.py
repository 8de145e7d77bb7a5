"""Sentences from the standard library's docstrings, labelled by package and embedded by all-MiniLM-L6-v2."""

import ast
import re
import sysconfig
from pathlib import Path

import numpy as np

from benchmarks import data

MODEL = "Xenova/all-MiniLM-L6-v2"  # sentence-transformers/all-MiniLM-L6-v2 in ONNX form
SENTENCES = 5000
WORDS = range(6, 40)  # in a sentence worth keeping
BATCH = 64
NOT_LIBRARY = {"site-packages", "dist-packages", "test", "tests", "idlelib", "lib2to3", "encodings"}


def _sentences_in(path):
    documented = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, documented) and (text := ast.get_docstring(node)):
            for sentence in re.split(r"(?<=\.) ", " ".join(text.split())):
                if len(sentence.split()) in WORDS and ">>>" not in sentence:
                    yield sentence


def _labelled():
    """Rows of a sentence and its package, from the packages that have the most."""
    root, packages = Path(sysconfig.get_path("stdlib")), {}
    for path in sorted(root.rglob("*.py")):
        parts = path.relative_to(root).with_suffix("").parts
        if NOT_LIBRARY.isdisjoint(parts):
            for sentence in _sentences_in(path):
                packages.setdefault(sentence, parts[0])
    names, which, sizes = np.unique(list(packages.values()), return_inverse=True, return_counts=True)
    kept = np.lexsort((which, -sizes[which]))[:SENTENCES]
    return np.random.default_rng(0).permutation(np.c_[np.array(list(packages))[kept], names[which[kept]]])


def _embedded(texts):
    """The mean of each sentence's token vectors."""
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    network = InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    encodings = [tokenizer.encode(str(text)) for text in texts]
    tokens = [np.array(each.ids)[np.array(each.attention_mask) > 0] for each in encodings]
    lengths = np.array([len(ids) for ids in tokens])
    vectors = {}
    for length in np.unique(lengths):  # sentences of one length need no padding
        rows = np.flatnonzero(lengths == length)
        for batch in np.split(rows, range(BATCH, len(rows), BATCH)):
            ids = np.array([tokens[row] for row in batch], np.int64)
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
            vectors.update(zip(batch, network.run(None, inputs)[0].mean(axis=1), strict=True))
    return np.array([vectors[row] for row in range(len(texts))])


def sentences():
    """The embeddings, and each sentence's package."""
    texts, packages = data.cached("sentences", _labelled).T
    return data.cached("sentence-embeddings", lambda: _embedded(texts)), packages
