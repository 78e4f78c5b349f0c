"""Which add-ons, versions and settings are on offer."""

import json

from .api import invalid, operation, pick
from .versions import VERSIONS
from .workloads import OFFERS


def find_offer(request):
    if request["addonName"] not in OFFERS:
        raise invalid(f"Addon {request['addonName']} specified is not supported")
    return OFFERS[request["addonName"]]


def _version_info(offer, version, cluster_versions):
    compatibilities = [
        {"clusterVersion": each, "platformVersions": ["*"], "defaultVersion": version == offer.default_version(each)}
        for each in cluster_versions
        if version in offer.versions(each)
    ]
    return {
        "addonVersion": version,
        "architecture": ["amd64", "arm64"],
        "compatibilities": compatibilities,
        "requiresConfiguration": False,
        "requiresIamPermissions": offer.policy is not None,
    }


@operation
def describe_addon_versions(request):
    cluster_versions = [each for each in reversed(VERSIONS) if request.get("kubernetesVersion", each) == each]
    found = []
    for name, offer in OFFERS.items():
        versions = [_version_info(offer, version, cluster_versions) for version in offer.all_versions()]
        versions = [each for each in versions if each["compatibilities"]]
        if versions and request.get("addonName", name) == name and offer.kind in request.get("types", [offer.kind]):
            found.append(
                {"addonName": name, "type": offer.kind, "addonVersions": versions, "publisher": "eks", "owner": "aws"}
            )
    return request.page("addons", found)


@operation
def describe_addon_configuration(request):
    offer = find_offer(request)
    if request["addonVersion"] not in offer.all_versions():
        raise invalid("Addon version specified is not supported")
    schema = {"type": "object", "additionalProperties": False, "properties": {key: {} for key in offer.settings}}
    identity = {
        "serviceAccount": offer.account,
        "recommendedManagedPolicies": [request.cloud.managed_policy(offer.policy)],
    }
    return {
        **pick(request.params, "addonName", "addonVersion"),
        "configurationSchema": json.dumps(schema),
        "podIdentityConfiguration": [identity] if offer.account else [],
    }
