from ..cluster.conftest import account, bare_cluster
from ..nodegroup.conftest import aws_only, tasks

__all__ = ["account", "aws_only", "bare_cluster", "tasks"]
