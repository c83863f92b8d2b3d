"""The tests import the `nearkin` that is installed, or that PYTHONPATH names in a build folder."""

import numpy as np
import pytest
from scipy import sparse


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def points():
    """Rows without ties."""
    return np.random.default_rng(1).normal(size=(300, 12))


@pytest.fixture
def counts():
    """Small counts, with ties, copies and empty rows."""
    random = np.random.default_rng(2)
    table = random.integers(1, 4, size=(300, 40)) * (random.random((300, 40)) < 0.08)
    table[[5, 150, 299]] = table[17]
    return sparse.csr_matrix(table.astype(np.float64))
