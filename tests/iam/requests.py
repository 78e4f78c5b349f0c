"""Turns the calls that the sandbox has recorded into what IAM is asked: an action, a resource and a context."""

_EC2_TYPES = {
    "eigw": "egress-only-internet-gateway",
    "eipalloc": "elastic-ip",
    "igw": "internet-gateway",
    "lt": "launch-template",
    "nat": "natgateway",
    "rtb": "route-table",
    "sg": "security-group",
    "subnet": "subnet",
    "vpc": "vpc",
    "vpce": "vpc-endpoint",
}
# What an EKS call acts on, by a word in its name, where that is not the cluster. A creation acts on the cluster.
_EKS_TYPES = {
    "Nodegroup": "nodegroup/{}/general/id",
    "Addon": "addon/{}/coredns/id",
    "Access": "access-entry/{}/role/111122223333/admins/id",
    "PodIdentity": "podidentityassociation/{}/id",
}
_ROLES = ("roleArn", "nodeRole", "podExecutionRoleArn")


def requests_of(call, account, tags):
    """Yield one for each resource of a call. `tags` holds those of EC2's things, by their ids."""
    context = {"aws:RequestedRegion": call.region}
    for resource, own_tags in _resources(call, f"{call.region}:{account}", account, tags):
        tagged = {f"aws:ResourceTag/{key}": value for key, value in own_tags.items()}
        yield f"{call.service}:{call.operation}", resource, context | tagged
    for role in filter(None, map(call.params.get, _ROLES)) if call.writes else ():
        yield "iam:PassRole", role, context


def _resources(call, home, account, tags):
    params, name = call.params, call.operation
    if not call.writes or name == "CreateCluster":
        return [("*", {})]
    if call.service == "iam":
        return [(f"arn:aws:iam::{account}:role/{params['RoleName']}", {})]
    if call.service == "logs":
        return [(f"arn:aws:logs:{home}:log-group:{params['logGroupName']}", {})]
    if call.service == "eks":
        forms = (form for word, form in _EKS_TYPES.items() if word in name and not name.startswith("Create"))
        return [
            (f"arn:aws:eks:{home}:{next(forms, 'cluster/{}').format(params.get('clusterName') or params['name'])}", {})
        ]
    ids = [each for value in params.values() for each in (value if isinstance(value, list) else [value])]
    ids = [each for each in ids if isinstance(each, str) and each in tags]
    # A route is judged by its table, and not by its target.
    ids = [each for each in ids if each.startswith("rtb-")] if name.endswith("Route") else ids
    found = [(f"arn:aws:ec2:{home}:{_EC2_TYPES[each.partition('-')[0]]}/{each}", tags[each]) for each in ids]
    return found or [("*", {})]
