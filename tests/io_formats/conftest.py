import logging

import pytest


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch, caplog):
    """These tests name their files as a user does, relative to the current folder, and read the summary."""
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO, "tightframe_cli")
