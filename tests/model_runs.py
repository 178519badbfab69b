"""What the Model page works out for an address, without a page."""

from functools import cache

from floatviz.device import model as jobs
from floatviz.device.diagnosis.precisions import get_precision
from floatviz.device.model_records import BuiltIn
from floatviz.studies.model.outcome import Outcome


@cache
def model_outcome(format="fp16", scale=5, fix=False, prompt="Once upon a time", folder=None):
    model, precision = folder or BuiltIn(int(scale)), get_precision(format)
    passage = jobs.write_in_fp32(model, prompt)
    diagnosis = jobs.diagnosis(model, passage, precision)
    applied = diagnosis.fix if int(fix) else None
    return Outcome(diagnosis, applied, passage.text, jobs.write(model, passage, precision, applied))
