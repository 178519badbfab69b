import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Mark the files that read ../shared, which CI also runs without that folder."""
    for item in items:
        if any(name.startswith("shared_") for name in vars(item.module)):
            item.add_marker("shared")


@pytest.fixture
def one_torch_thread():
    """On a busy machine, torch's threads wait for each other at every small operation."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)
