"""Tags of any EKS resource."""

from ..aws.protocol import AwsError
from .api import operation

_ARN_FIELDS = ("arn", "nodegroupArn", "addonArn", "fargateProfileArn", "accessEntryArn", "associationArn")
_MAX_TAGS = 50


def _record(request):
    for cluster in request.eks.clusters.values():
        parts = (cluster.nodegroups, cluster.addons, cluster.fargate_profiles, cluster.access_entries)
        records = [cluster.record, *cluster.associations.values(), *(each.record for p in parts for each in p.values())]
        for record in records:
            if any(record.get(field) == request["resourceArn"] for field in _ARN_FIELDS):
                return record
    raise AwsError("NotFoundException", f"Resource {request['resourceArn']} was not found.")


def _check_not_reserved(keys):
    if any(key.lower().startswith("aws:") for key in keys):
        raise AwsError("BadRequestException", "Tag keys that start with aws: are reserved.")


@operation
def tag_resource(request):
    record = _record(request)
    _check_not_reserved(request["tags"])
    tags = {**record["tags"], **request["tags"]}
    if len(tags) > _MAX_TAGS:
        raise AwsError("BadRequestException", f"A resource can have at most {_MAX_TAGS} tags.")
    record["tags"] = tags
    return {}


@operation
def untag_resource(request):
    record = _record(request)
    _check_not_reserved(request["tagKeys"])
    record["tags"] = {key: value for key, value in record["tags"].items() if key not in request["tagKeys"]}
    return {}


@operation
def list_tags_for_resource(request):
    return {"tags": _record(request)["tags"]}
