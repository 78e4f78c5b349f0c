"""Holds converted variables to the role's own parsers."""

from ansible_collections.nodeready.aws.plugins.module_utils._core.options import valid_options
from ansible_collections.nodeready.aws.plugins.module_utils._role.faults import Faults
from ansible_collections.nodeready.aws.plugins.module_utils._role.task import parse_steps
from ansible_collections.nodeready.aws.plugins.module_utils._role.variables import VARIABLES


def parse_as_role(variables):
    """Return the role's spec. Raise InputError for a variable that the role does not have, or would refuse."""
    faults = Faults()
    spec, _steps = parse_steps(valid_options(variables, VARIABLES), faults, {})
    faults.raise_any()
    return spec
