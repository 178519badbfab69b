from floatviz.server import cache


def test_long_arguments_count_against_the_budget_and_push_old_results_out():
    calls = []

    @cache.cached
    def length(text):
        calls.append(text[:8])
        return len(text)

    texts = (f"{n:8}".ljust(2**22) for n in range(60))
    assert length("first") == length("first") == 5
    assert {length(text) for text in texts} == {2**22}
    assert cache.results.currsize <= cache.MAX_CACHE_BYTES
    assert (length("first"), calls.count("first")) == (5, 2)
