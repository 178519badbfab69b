"""Small public models with an input for each, for the tests and benchmarks of `diagnose`."""

import torch

T5, DISTILGPT2 = "google-t5/t5-small", "distilbert/distilgpt2"
FLAN_SMALL, FLAN_BASE = "google/flan-t5-small", "google/flan-t5-base"
RESNET = "microsoft/resnet-50"
TEXT = (
    "The committee met on Tuesday to discuss the new bridge, which engineers say will take four "
    "years to build and cost far more than the city had planned when it first approved the project."
)


def load(name):
    """The fp32 model and its inputs. Raises OSError if it is neither cached nor in reach."""
    import transformers  # which takes seconds, so not while tests are collected

    def pretrained(kind, **options):
        try:
            return kind.from_pretrained(name, local_files_only=True, **options)
        except OSError:
            return kind.from_pretrained(name, **options)

    if name == RESNET:
        blotches = torch.randn(1, 3, 14, 14, generator=torch.Generator().manual_seed(0))
        picture = torch.nn.functional.interpolate(blotches, size=224, mode="bicubic")
        return pretrained(transformers.AutoModelForImageClassification), {"pixel_values": picture}
    has_encoder = "t5" in name
    kind = transformers.AutoModelForSeq2SeqLM if has_encoder else transformers.AutoModelForCausalLM
    model = pretrained(kind, dtype=torch.float32)
    inputs = dict(pretrained(transformers.AutoTokenizer)(TEXT, return_tensors="pt"))
    if has_encoder:
        ids = model.prepare_decoder_input_ids_from_labels(inputs["input_ids"])
        inputs["decoder_input_ids"] = ids
    return model, inputs
