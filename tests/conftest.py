import pytest
from hypothesis import settings
from support import Tool

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture
def tool(tmp_path):
    """The command, run as a real process in this test's own folder."""
    return Tool(tmp_path)
