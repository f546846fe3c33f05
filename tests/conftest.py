import pytest
from hypothesis import settings
from support import Tool
from threadpoolctl import threadpool_limits

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def one_blas_thread():
    """As in the command; and the test processes already fill the cores."""
    with threadpool_limits(1):
        yield


@pytest.fixture
def tool(tmp_path):
    """The command, run as a real process in this test's own folder."""
    return Tool(tmp_path)
