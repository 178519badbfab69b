from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Mark the files that read ../shared, which CI also runs without that folder."""
    for item in items:
        if any(name.startswith("shared_") for name in vars(item.module)):
            item.add_marker("shared")
