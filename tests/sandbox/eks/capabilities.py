"""EKS Capabilities, as records only: a cluster that has one cannot be deleted."""

from .api import in_use, not_found, operation, pick, timestamps


@operation
def create_capability(request):
    cluster, name = request.usable_cluster(), request["capabilityName"]
    if name in cluster.capabilities:
        raise in_use(f"Capability already exists: {name}")
    request.pass_role(request["roleArn"], "capabilities.eks.amazonaws.com")
    cluster.capabilities[name] = {**pick(request.params, "capabilityName", "type"), "status": "ACTIVE", **timestamps()}
    return {"capability": cluster.capabilities[name]}


@operation
def list_capabilities(request):
    return request.page("capabilities", request.cluster().capabilities.values())


@operation
def delete_capability(request):
    capability = request.cluster().capabilities.pop(request["capabilityName"], None)
    if capability is None:
        raise not_found(f"No capability found for name: {request['capabilityName']}.")
    return {"capability": {**capability, "status": "DELETING"}}


@operation
def list_identity_provider_configs(request):
    """None can be associated here."""
    request.cluster()
    return request.page("identityProviderConfigs", [])
