"""Who gets into a cluster: `k8s-aws-v1.` tokens, checked locally, and the two stores of identities."""

import base64
import calendar
import functools
import hashlib
import re
import time
from urllib.parse import parse_qsl, urlsplit

import yaml

from ..aws.principals import signature

_PREFIX = "k8s-aws-v1."
_MAX_TOKEN_BYTES = 4096
_MAX_SKEW = 300
_STS_HOSTS = {
    "aws": r"sts(-fips)?(\.(?!cn-|us-gov-)[a-z]{2}-[a-z]+-\d)?\.(amazonaws\.com|api\.aws)",
    "aws-cn": r"sts\.cn-[a-z]+-\d\.amazonaws\.com\.cn",
    "aws-us-gov": r"sts\.us-gov-[a-z]+-\d\.(amazonaws\.com|api\.aws)",
}
_SIGNING_PARAMETERS = ("Algorithm", "Credential", "Date", "Expires", "Security-Token", "Signature", "SignedHeaders")
_PARAMETERS = {"Action", "Version", *(f"X-Amz-{name}" for name in _SIGNING_PARAMETERS)}


def _signer(cluster, token):
    """The principal that signed a token for this cluster. The URL inside is never fetched."""
    cloud = cluster.cloud
    url = urlsplit(base64.urlsafe_b64decode(token.removeprefix(_PREFIX) + "==").decode())
    query = dict(parse_qsl(url.query))
    age = (
        time.time() + cloud.timing.clock_offset - calendar.timegm(time.strptime(query["X-Amz-Date"], "%Y%m%dT%H%M%SZ"))
    )
    access_key, scope = query["X-Amz-Credential"].split("/", 1)
    signer = cloud.principal(access_key, query.get("X-Amz-Security-Token"))
    well_formed = (
        token.startswith(_PREFIX)
        and len(token) <= _MAX_TOKEN_BYTES
        and "=" not in token
        and (url.scheme, url.path, query["Action"]) == ("https", "/", "GetCallerIdentity")
        and re.fullmatch(_STS_HOSTS[cloud.partition], url.netloc)
        and query.keys() <= _PARAMETERS
        and 0 <= int(query["X-Amz-Expires"]) <= 900
        and scope.endswith("/sts/aws4_request")
    )
    if not (signer and well_formed and -_MAX_SKEW <= age <= cloud.timing.token_lifetime):
        return None
    claimed = query.pop("X-Amz-Signature")
    headers = [("host", url.netloc), ("x-k8s-aws-id", cluster.name)]
    expected = signature(signer.secret_key, scope, query["X-Amz-Date"], "GET", "/", query.items(), headers, b"")
    return signer if claimed == expected else None


def entry_group(principal_arn):
    """The Kubernetes group to which an entry's access policies are bound."""
    return f"eks:access-entry:{hashlib.sha256(principal_arn.encode()).hexdigest()[:12]}"


def propagated(cluster, since):
    return time.time() - since >= cluster.cloud.timing.access_propagation


def _live_entry(cluster, arn):
    """An entry belongs to one principal, not to a later one of the same name."""
    entry = cluster.access_entries.get(arn)
    return entry if entry and entry.principal_id == cluster.cloud.moto.principal_id(arn) else None


@functools.lru_cache(maxsize=16)
def parse_mappings(text):
    try:
        parsed = yaml.safe_load(text)
    except yaml.YAMLError:
        return []
    return [each for each in parsed if isinstance(each, dict)] if isinstance(parsed, list) else []


def without_path(arn):
    return re.sub(r":role/.*/", ":role/", arn)


def _aws_auth_mapping(cluster, arn):
    if cluster.authentication_mode == "API" or not (simulation := cluster.simulation):
        return None
    data = (simulation.config_maps.get("aws-auth", "kube-system") or {}).get("data", {})
    mappings = parse_mappings(data.get("mapRoles", "")) + parse_mappings(data.get("mapUsers", ""))
    return next((each for each in mappings if without_path(arn) in (each.get("rolearn"), each.get("userarn"))), None)


def node_role_mapped(cluster, role_arn):
    if cluster.simulation is None and cluster.authentication_mode == "CONFIG_MAP":
        return True
    return bool(_live_entry(cluster, role_arn) or _aws_auth_mapping(cluster, role_arn))


def authenticate(cluster, token):
    """The Kubernetes UserInfo of a token's bearer, or None."""
    try:
        signer = _signer(cluster, token)
    except (KeyError, ValueError):
        return None
    if signer is None:
        return None
    arn, session = signer.iam_arn, signer.arn.rpartition("/")[2]
    entry = _live_entry(cluster, arn)
    if entry and propagated(cluster, entry.since):
        username, groups = entry.record["username"], [*entry.record["kubernetesGroups"], entry_group(arn)]
    elif mapping := _aws_auth_mapping(cluster, arn):
        username, groups = mapping.get("username", signer.arn), mapping.get("groups", [])
    elif arn == cluster.creator and cluster.authentication_mode == "CONFIG_MAP":
        username, groups = "kubernetes-admin", ["system:masters"]
    else:
        return None
    extra = {"arn": [signer.arn], "canonicalArn": [arn]}
    return {"username": username.replace("{{SessionName}}", session), "groups": groups, "extra": extra}
