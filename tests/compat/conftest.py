from tests.e2e.conftest import running_sandbox, sandbox

__all__ = ["running_sandbox", "sandbox"]
