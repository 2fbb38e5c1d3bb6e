import pytest


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/shuffling.md"])
def test_the_examples_run(run_python, examples_in, page):
    assert examples_in(page)
    run_python("\n".join(examples_in(page)))
