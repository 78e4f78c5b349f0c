"""Finds the AWS calls that a module can make, by following names from its entry point to operations' names."""

import ast
import functools
from pathlib import Path

import botocore.session

PLUGINS = Path(__file__).resolve().parents[2] / "plugins"
# Where two services have an operation of one name, the first is meant, unless the call or its file names a service.
SERVICES = (
    *("eks", "iam", "elbv2", "ec2", "autoscaling", "cloudformation", "kms", "ecr", "freetier", "sts", "logs"),
    *("sqs", "events", "service-quotas", "ssm", "elb"),
)
IAM_PREFIXES = {**dict.fromkeys(("elb", "elbv2"), "elasticloadbalancing"), "service-quotas": "servicequotas"}


@functools.cache
def _operations(service):
    return frozenset(botocore.session.get_session().get_service_model(service).operation_names)


@functools.cache
def actions_by_operation(services=SERVICES):
    return {
        name: f"{IAM_PREFIXES.get(service, service)}:{name}"
        for service in reversed(services)
        for name in _operations(service)
    }


@functools.cache
def _actions_in(path):
    stated = set(_stated_services(ast.parse(path.read_text())).values())
    return actions_by_operation(tuple(sorted(SERVICES, key=lambda service: service not in stated)))


@functools.cache
def _names(path):
    """By each top-level name: the statement that defines it, or the file and name that it is imported from."""
    names = {}
    for node in ast.parse(path.read_text()).body:
        if isinstance(node, ast.ImportFrom) and node.level:
            source = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for alias in node.names:
                is_file = source.is_dir()
                target = (source / alias.name if is_file else source).with_suffix(".py")
                names[alias.asname or alias.name] = (target, None if is_file else alias.name)
        elif isinstance(node, (ast.FunctionDef, ast.ClassDef)):
            names[node.name] = node
        elif isinstance(node, (ast.Assign, ast.AnnAssign)):
            stored = (each for each in ast.walk(node) if isinstance(getattr(each, "ctx", None), ast.Store))
            names |= {each.id: node for each in stored if isinstance(each, ast.Name)}
    return names


def _stated_services(definition):
    """The service by the node of an operation's name, for calls that state both."""
    calls = (node.args for node in ast.walk(definition) if isinstance(node, ast.Call) and node.args[1:])
    return {args[1]: args[0].value for args in calls if getattr(args[0], "value", None) in SERVICES}


def module_actions(module):
    """The IAM actions of a module. A class counts whole, so a few may be there that no run of it needs."""
    found, seen, todo = set(), set(), [(PLUGINS / "modules" / f"{module}.py", "TASK")]
    while todo:
        path, name = place = todo.pop()
        definition = None if place in seen or not name else _names(path).get(name)
        seen.add(place)
        if isinstance(definition, tuple):
            todo.append(definition)
        elif definition:
            stated = _stated_services(definition)
            for node in ast.walk(definition):
                if isinstance(node, ast.Constant) and node.value in actions_by_operation():
                    prefix = IAM_PREFIXES.get(stated.get(node), stated.get(node))
                    found.add(f"{prefix}:{node.value}" if prefix else _actions_in(path)[node.value])
                elif isinstance(node, ast.Name):
                    todo.append((path, node.id))
                elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
                    origin = _names(path).get(node.value.id)
                    todo += [(origin[0], node.attr)] if isinstance(origin, tuple) and origin[1] is None else []
    return found
