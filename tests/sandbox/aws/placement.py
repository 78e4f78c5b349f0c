"""EC2's placement groups, which moto lacks."""

import uuid

from .protocol import AwsError, ec2_reply


class PlacementGroups:
    """One region's. `answer` returns None for a call that is not about them."""

    def __init__(self):
        self.groups = {}

    def answer(self, call):
        handlers = {
            "CreatePlacementGroup": self._create,
            "DescribePlacementGroups": self._describe,
            "DeletePlacementGroup": self._delete,
        }
        return handlers[call.operation](call.params) if call.operation in handlers else None

    def _create(self, params):
        name = params["GroupName"]
        if name in self.groups:
            raise AwsError("InvalidPlacementGroup.Duplicate", f"The placement group '{name}' already exists.")
        tags = [tag for each in params.get("TagSpecifications", []) for tag in each["Tags"]]
        self.groups[name] = {
            "groupName": name,
            "groupId": f"pg-{uuid.uuid4().hex[:17]}",
            "strategy": params["Strategy"],
            "state": "available",
            "tagSet": [{"key": tag["Key"], "value": tag["Value"]} for tag in tags],
        }
        return ec2_reply({"placementGroup": self.groups[name]})

    def _describe(self, params):
        def matches(group, wanted):
            values = {"group-name": group["groupName"], **{f"tag:{x['key']}": x["value"] for x in group["tagSet"]}}
            return values.get(wanted["Name"]) in wanted["Values"]

        found = [x for x in self.groups.values() if all(matches(x, each) for each in params.get("Filters", []))]
        return ec2_reply({"placementGroupSet": found})

    def _delete(self, params):
        if not self.groups.pop(params["GroupName"], None):
            raise AwsError("InvalidPlacementGroup.Unknown", f"The placement group '{params['GroupName']}' is unknown.")
        return ec2_reply({"return": "true"})
