"""bitsandbytes, imported so that it cannot ask Hugging Face for a kernel, as it otherwise may."""

import sys

import pytest

with pytest.MonkeyPatch.context() as patch:
    patch.setitem(sys.modules, "kernels", None)
    from bitsandbytes import functional as bitsandbytes

__all__ = ["bitsandbytes"]
