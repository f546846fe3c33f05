import pytest


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """These tests name their files as a user does, relative to the current folder."""
    monkeypatch.chdir(tmp_path)
