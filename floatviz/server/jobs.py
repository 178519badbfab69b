"""A job: one call, to be made in a worker process.

Job.of(remote.libraries.cast, code, "float16")   one visitor's, and never remembered
Job.of(remote.hardware.devices).shared()         run once for all who ask the same
Job.reporting(try_remedies, total)               is given a `progress` function to call
Job.in_slices(remote.speed.finish, series)       a generator, which lets other jobs in
"""

import hashlib
import pickle
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, ParamSpec, TypeVar

from floatviz.device import remote
from floatviz.device.records import Slices

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")

Environment = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Job(Generic[T]):
    call: "partial[Any]"
    is_sliced: bool = False
    # Set for work on the device. Jobs with the same environment share one process, and torch.
    environment: Environment | None = None
    key: bytes | None = None  # jobs with the same key share one run, and its result is cached
    is_large: bool = False
    reports_progress: bool = False
    is_resident: bool = False

    @staticmethod
    def of(function: Callable[P, R], *arguments: P.args, **named: P.kwargs) -> "Job[R]":
        environment = () if isinstance(function, remote.Function) else None
        return Job(partial(function, *arguments, **named), environment=environment)

    @staticmethod
    def reporting(function: Callable[P, R], *arguments: P.args, **named: P.kwargs) -> "Job[R]":
        """`function` is also given `progress`, to be called now and then with the share done.

        Once nobody waits for the job, that call raises, which ends it sooner than a kill would.
        """
        return replace(Job.of(function, *arguments, **named), reports_progress=True)

    @staticmethod
    def in_slices(
        function: Callable[P, Slices[R]], *arguments: P.args, **named: P.kwargs
    ) -> "Job[R]":
        return Job(partial(function, *arguments, **named), is_sliced=True, environment=())

    def large(self, is_large: bool = True) -> "Job[T]":
        """The same job, marked as needing hundreds of MB. No two such jobs run at once."""
        return replace(self, is_large=is_large)

    def resident(self) -> "Job[T]":
        """The same job, in the process that keeps the owner's model loaded, and in its own line.

        It may take minutes. It should report its progress, since that is how it is stopped.
        """
        return replace(self, is_resident=True, environment=())

    def under(self, environment: Environment) -> "Job[T]":
        """The same job, in a torch process that has these environment variables."""
        return replace(self, environment=environment)

    def shared(self, name: object = None) -> "Job[T]":
        """The same job, shared with all who give the same `name` or else the same arguments.

        Never share a job that is made from an upload.
        """
        arguments = (self.call.args, self.call.keywords) if name is None else name
        request = pickle.dumps((self.call.func, arguments, self.environment))
        return replace(self, key=hashlib.sha256(request).digest())
