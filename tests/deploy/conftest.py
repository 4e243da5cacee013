import pytest

from tests.deploy.programs import need
from tests.deploy.stack import has_many_loopback_addresses


@pytest.fixture
def can_run_a_stack():
    need("caddy", "redis-server")
    if not has_many_loopback_addresses():
        pytest.skip("the replicas need 127.0.0.2 and the addresses after it, as Linux has")
