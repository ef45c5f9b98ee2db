import os

import instar
import pytest

# Ray reads these when it is imported. They keep its nodes on loopback, and silent.
os.environ.update(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0")


@pytest.fixture(scope="session")
def starter():
    return instar.Model.load()
