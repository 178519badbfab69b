""".gguf files for tests and benchmarks, written by the gguf package."""

import gguf
import numpy as np

WEIGHTS = np.random.default_rng(0).normal(0, 0.02, (8, 256)).astype(np.float32)


def random_blocks(kind):
    """Three rows of any type. The package can decode a K-quant, but cannot make one."""
    shape = (3, 2 * gguf.GGML_QUANT_SIZES[kind][1])
    return np.random.default_rng(1).integers(0, 256, shape, np.uint8)


def written(path, tensors, words=0, alignment=None):
    """A tensor is an array, or a pair of its bytes and their type. `words` adds a tokenizer."""
    writer = gguf.GGUFWriter(path, "llama")
    if alignment:
        writer.add_custom_alignment(alignment)
    if words:
        writer.add_token_list([f"word{number}" for number in range(words)])
        writer.add_token_types([1] * words)
        writer.add_token_merges([f"wo rd{number}" for number in range(2 * words)])
    for name, tensor in tensors.items():
        values, kind = tensor if isinstance(tensor, tuple) else (tensor, None)
        writer.add_tensor(name, values, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
