"""Finding out how a `linear` computes from its answers alone. Start at `report.probe`.

`floatviz.probe` is the name of this package and of that function, so the package can be called:
`fv.probe(linear, "fp16")` returns a report on what `linear` adds in, or raises InputError.
"""

import sys
from types import ModuleType

from floatviz.probe.report import probe


class _CallablePackage(ModuleType):
    __call__ = staticmethod(probe)


sys.modules[__name__].__class__ = _CallablePackage
