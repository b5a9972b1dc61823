import pytest

import curator


@pytest.fixture
def ledger(tmp_path):
    book = curator.Ledger(tmp_path / "ledger.sqlite")
    book.add("people", "1e15", "0.01")
    return book
