import pytest


@pytest.fixture
def interpreted_objectives(monkeypatch):
    """Plain functions are not compiled, which takes longer than some thousand calls of them."""

    def refuse(*arguments):
        raise NotImplementedError("the test does not compile it")

    monkeypatch.setattr("rsh.problems.user_function.compile_objective", refuse)
