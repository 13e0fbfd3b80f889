import asyncio

import pytest

from tests.support.cluster import cluster


@pytest.fixture(scope="session")
def picture():
    """For tests that only read."""
    return asyncio.run(cluster())
