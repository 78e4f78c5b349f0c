"""What EC2 and Elastic Load Balancing document and moto leaves out: tokens, dependencies, quotas, time and lag.

All of it runs under moto's lock, on moto's own objects.
"""

import base64
import contextlib
import json
import math
import re
import time
from ipaddress import ip_network

from .managed import LISTS, with_managed
from .placement import PlacementGroups
from .protocol import AwsError, ec2_reply

_SERVICES = (
    *("autoscaling", "ec2", "ecr.api", "ecr.dkr", "eks", "eks-auth", "elasticloadbalancing", "guardduty-data"),
    *("kms", "logs", "s3", "secretsmanager", "sqs", "ssm", "ssmmessages", "sts"),
)
_ADDRESS_QUOTA = 5
# By the operation that makes it: the element of the reply with its id, and the code of EC2's error for an unknown id.
_MADE = {
    "AllocateAddress": ("allocationId", "InvalidAllocationID.NotFound"),
    "CreateEgressOnlyInternetGateway": ("egressOnlyInternetGatewayId", "InvalidGatewayID.NotFound"),
    "CreateInternetGateway": ("internetGatewayId", "InvalidInternetGatewayID.NotFound"),
    "CreateLaunchTemplate": ("launchTemplateId", "InvalidLaunchTemplateId.NotFound"),
    "CreateNatGateway": ("natGatewayId", "InvalidNatGatewayID.NotFound"),
    "CreateRouteTable": ("routeTableId", "InvalidRouteTableID.NotFound"),
    "CreateSecurityGroup": ("groupId", "InvalidGroup.NotFound"),
    "CreateSubnet": ("subnetId", "InvalidSubnetID.NotFound"),
    "CreateVpc": ("vpcId", "InvalidVpcID.NotFound"),
    "CreateVpcEndpoint": ("vpcEndpointId", "InvalidVpcEndpointId.NotFound"),
}
_MOST_USER_DATA_BYTES = 16384
_WITH_TOKEN = (
    "CreateLaunchTemplate",
    "CreateLaunchTemplateVersion",
    "CreateEgressOnlyInternetGateway",
    "CreateNatGateway",
    "CreateRouteTable",
    "CreateVpcEndpoint",
)


def _dependency(name):
    return AwsError("DependencyViolation", f"The resource '{name}' has dependencies and cannot be deleted.")


class Networking:
    """One region's. `answer` wraps moto's answer to a call."""

    def __init__(self, cloud, region, ec2):
        self._cloud, self._region, self._ec2 = cloud, region, ec2
        self._placements = PlacementGroups()
        self._freed, self._default_key = {}, "alias/aws/ebs"
        self._replies, self._born, self._changes, self._balancers = {}, {}, [], {}

    def answer(self, call, forward, *, internal):
        self._advance()
        token = call.params.get("ClientToken") if call.operation in _WITH_TOKEN else None
        if token in self._replies:
            return self._replies[token]
        fault = None if internal else self._cloud.faults.take("stale_reads", service="ec2", operation=call.operation)
        now = time.monotonic()
        young = {name: code for name, (born, code) in self._born.items() if fault and now - born < fault.details["lag"]}
        for name in young.keys() & set(re.findall(r"[\w-]+", json.dumps(call.params, default=str))):
            raise AwsError(young[name], f"The ID '{name}' does not exist")
        if reply := self._placements.answer(call):
            return reply
        if reply := getattr(self, f"_before_{call.operation}", lambda params: None)(call.params):
            return reply
        with self._hidden(young if not call.writes else ()):
            status, body, headers = forward()
        # moto nests the state of a subnet's IPv6 range once too often.
        reply = status, re.sub(rb"<state>\{[^<]*?(\w+)'\}</state>", rb"<state>\1</state>", body), headers
        if reply[0] == 200 and self._cloud.managed and call.operation in LISTS:
            reply = status, with_managed(body, self._cloud.managed, call.params.get("IncludeManagedResources")), headers
        if reply[0] == 200:
            self._after(call, reply[1].decode(), internal)
            self._replies |= {token: reply} if token else {}
        return reply

    def _after(self, call, body, internal):
        ec2, params = self._ec2, call.params
        if params.get("AmazonProvidedIpv6CidrBlock") and not internal:
            block = ec2.vpcs[re.search("<vpcId>(.*?)<", body)[1]].get_cidr_block_association_set(ipv6=True)[-1]
            block["cidr_block_state"]["state"] = "associating"
            self._later("network", lambda: block["cidr_block_state"].update(state="associated"))
        if call.operation == "CreateLaunchTemplate":  # moto also files the template's own tags under its data.
            data = ec2.get_launch_template_by_name(params["LaunchTemplateName"]).default_version().data
            kept = [each for each in data.pop("TagSpecifications", ()) if each["ResourceType"] != "launch-template"]
            data.update({"TagSpecifications": kept} if kept else {})
        if call.operation in _MADE and not internal:
            element, code = _MADE[call.operation]
            name = re.search(f"<{element}>(.*?)<", body)[1]
            self._born[name] = time.monotonic(), code
            if made := ec2.nat_gateways.get(name) or ec2.vpc_end_points.get(name):
                made.state = "pending"
                self._later("network", lambda: self._finish(made))
        elif call.operation == "ModifyVpcEndpoint":
            endpoint = ec2.vpc_end_points[params["VpcEndpointId"]]
            for table in params.get("AddRouteTableIds", ()):
                target = {"gateway_id": endpoint.id, "destination_prefix_list_id": endpoint.destination_prefix_list_id}
                ec2.create_route(table, None, **target)
        elif call.operation == "TerminateInstances":
            for instance in map(ec2.get_instance, params["InstanceIds"]):
                ec2.enis.pop(instance.nics[0].id, None)
        elif call.operation == "DeleteNatGateway":
            gateway = ec2.nat_gateways[params["NatGatewayId"]]
            gateway.state = "deleting"
            self._later("network", lambda: self._free(gateway, "deleted"))
        elif call.operation == "CreateLoadBalancer":
            arn = re.search("<LoadBalancerArn>(.*?)<", body)
            key = arn[1] if arn else params["LoadBalancerName"]
            options = {
                "description": f"ELB {key.rpartition(':loadbalancer/')[2]}",
                "group_ids": params.get("SecurityGroups"),
            }
            subnets = map(ec2.get_subnet, params.get("Subnets", ()))
            self._balancers[key] = [ec2.create_network_interface(each, None, **options).id for each in subnets]
        elif call.operation == "DeleteLoadBalancer":
            interfaces = self._balancers.pop(params.get("LoadBalancerArn") or params["LoadBalancerName"], ())
            self._later("network", lambda: [ec2.enis.pop(each) for each in interfaces])

    def _later(self, field, change):
        self._changes.append((time.monotonic(), field, change))

    def _advance(self):
        for entry in list(self._changes):
            since, field, change = entry
            if time.monotonic() - since >= getattr(self._cloud.timing, field):
                self._changes.remove(entry)
                change()

    def _finish(self, made):
        if made.state != "pending":
            return
        made.state = "available"
        if made.id.startswith("nat-") and (fault := self._cloud.faults.take("fail_nat_gateway")):
            made.failure_message = fault.details["message"]
            self._free(made, "failed")

    def _free(self, gateway, state):
        """Its address is disassociated but not released, and routes to it stay."""
        gateway.state = state
        for address in self._ec2.addresses:
            if address.eni is gateway._eni:
                address.eni = address.association_id = None
                self._freed[address.allocation_id] = time.monotonic()
        self._ec2.enis.pop(gateway._eni.id, None)

    @contextlib.contextmanager
    def _hidden(self, names):
        """Take things out of moto's lists for one read. A VPC stays, for what refers to it, but loses its tags."""
        ec2 = self._ec2
        holders = [ec2.internet_gateways, ec2.nat_gateways, ec2.route_tables, ec2.vpc_end_points, ec2.tags]
        holders += [ec2.launch_templates]
        holders += [ec2.egress_only_internet_gateways, *ec2.subnets.values(), *ec2.groups.values()]
        taken = [(holder, name, holder.pop(name)) for holder in holders for name in names if name in holder]
        try:
            yield
        finally:
            for holder, name, value in taken:
                holder[name] = value

    def _interfaces(self, vpc_id):
        return [each for each in self._ec2.enis.values() if each.subnet.vpc_id == vpc_id]

    def _before_CreateLaunchTemplate(self, params):
        if not re.fullmatch(r"[\w().\-/]{3,128}", params["LaunchTemplateName"], re.ASCII):
            raise AwsError("InvalidLaunchTemplateName.MalformedException", "The launch template name is not valid.")
        self._before_CreateLaunchTemplateVersion(params)

    def _before_CreateLaunchTemplateVersion(self, params):
        if len(base64.b64decode(params["LaunchTemplateData"].get("UserData", ""))) > _MOST_USER_DATA_BYTES:
            raise AwsError("InvalidUserData.Malformed", f"User data is limited to {_MOST_USER_DATA_BYTES} bytes.")

    def _before_DeleteKeyPair(self, params):
        """moto knows a pair only by its name."""
        for each in [each for each in self._ec2.key_pairs.values() if each.id == params.get("KeyPairId")]:
            self._ec2.delete_key_pair(each.key_name)

    def _before_AllocateAddress(self, params):
        if len(self._ec2.addresses) >= _ADDRESS_QUOTA:
            raise AwsError("AddressLimitExceeded", "The maximum number of addresses has been reached.")

    def _before_CreateVpc(self, params):
        if len(self._ec2.vpcs) >= self._cloud.vpc_quota:
            raise AwsError("VpcLimitExceeded", "The maximum number of VPCs has been reached.")

    def _before_CreateInternetGateway(self, params):
        if len(self._ec2.internet_gateways) >= self._cloud.vpc_quota:
            raise AwsError("InternetGatewayLimitExceeded", "The maximum number of internet gateways has been reached.")

    def _before_AttachInternetGateway(self, params):
        others = [each for each in self._ec2.internet_gateways.values() if each.id != params["InternetGatewayId"]]
        if any(each.vpc and each.vpc.id == params["VpcId"] for each in others):
            raise AwsError(
                "InvalidParameterValue", f"Network {params['VpcId']} already has an internet gateway attached"
            )

    def _before_CreateVpcEndpoint(self, params):
        for each in self._ec2.vpc_end_points.values():
            if (each.vpc_id, each.service_name) != (params["VpcId"], params["ServiceName"]) or each.state == "deleted":
                continue
            if shared := set(each.route_table_ids or ()) & set(params.get("RouteTableIds", ())):
                raise AwsError("RouteAlreadyExists", f"route table {min(shared)} already has a route to the service")
            if each.private_dns_enabled and params.get("PrivateDnsEnabled"):
                raise AwsError("InvalidParameter", "There is already a conflicting DNS domain in the VPC")

    def _before_DeleteVpcEndpoints(self, params):
        known = {each.id for each in self._ec2.vpc_end_points.values() if each.state != "deleted"}
        if unknown := [each for each in params["VpcEndpointIds"] if each not in known]:
            self._ec2.delete_vpc_endpoints([each for each in params["VpcEndpointIds"] if each in known])
            error = {"code": "InvalidVpcEndpoint.NotFound", "message": "The endpoint does not exist"}
            return ec2_reply({"unsuccessful": [{"resourceId": each, "error": error} for each in unknown]})
        return None

    def _before_ReleaseAddress(self, params):
        name = params.get("AllocationId")
        lags = time.monotonic() - self._freed.get(name, -math.inf) < self._cloud.timing.address_lag
        if lags or any(each.allocation_id == name and each.association_id for each in self._ec2.addresses):
            raise AwsError("AuthFailure", "You do not have permission to access the specified resource.")

    def _before_AssociateSubnetCidrBlock(self, params):
        subnets = {name: each for zone in self._ec2.subnets.values() for name, each in zone.items()}
        if not (subnet := subnets.get(params["SubnetId"])):
            return
        wanted, blocks = params["Ipv6CidrBlock"], self._ec2.vpcs[subnet.vpc_id].get_cidr_block_association_set(True)
        usable = [
            ip_network(each["cidr_block"]) for each in blocks if each["cidr_block_state"]["state"] == "associated"
        ]
        if not any(ip_network(wanted).subnet_of(each) for each in usable):
            raise AwsError("InvalidSubnet.Range", f"The IPv6 CIDR '{wanted}' is invalid.")
        taken = [link["ipv6CidrBlock"] for each in subnets.values() for link in each.ipv6_cidr_block_association_set]
        if subnet.ipv6_cidr_block_association_set or wanted in taken:
            raise AwsError("InvalidSubnet.Conflict", f"The IPv6 CIDR '{wanted}' conflicts with another subnet")

    def _before_CreateRoute(self, params):
        gateway = self._ec2.nat_gateways.get(params.get("NatGatewayId"))
        if gateway and gateway.state in ("deleted", "failed"):
            raise AwsError("InvalidNatGatewayID.NotFound", f"The natGateway ID '{gateway.id}' does not exist")

    def _before_DeleteSubnet(self, params):
        name = params["SubnetId"]
        if any(each.subnet.id == name for each in self._ec2.enis.values()):
            raise _dependency(name)
        for table in self._ec2.route_tables.values():
            for link in [link for link, subnet in table._associations.items() if subnet == name]:
                del table._associations[link]

    def _before_DeleteSecurityGroup(self, params):
        name = params.get("GroupId")
        others = [each for groups in self._ec2.groups.values() for each in groups.values() if each.id != name]
        rules = [rule for each in others for rule in (*each.ingress_rules, *each.egress_rules)]
        named = any((rule.source_group or {}).get("GroupId") == name for rule in rules)
        if name and (named or any(name in (one.id for one in each.group_set) for each in self._ec2.enis.values())):
            raise _dependency(name)

    def _before_DetachInternetGateway(self, params):
        if any(each.eni in self._interfaces(params["VpcId"]) for each in self._ec2.addresses):
            raise AwsError("DependencyViolation", f"Network {params['VpcId']} has some mapped public address(es).")

    def _before_DeleteVpc(self, params):
        ec2, name = self._ec2, params["VpcId"]
        gateways = [each for each in ec2.internet_gateways.values() if each.vpc and each.vpc.id == name]
        groups = [each for each in ec2.groups.get(name, {}).values() if each.name != "default"]
        endpoints = [each for each in ec2.vpc_end_points.values() if each.vpc_id == name and each.state != "deleted"]
        gateways += [each for each in ec2.egress_only_internet_gateways.values() if each.vpc_id == name]
        if gateways or groups or endpoints:
            raise _dependency(name)
        for acl in [each.id for each in ec2.network_acls.values() if each.vpc_id == name]:
            del ec2.network_acls[acl]

    def _before_DescribeSnapshots(self, params):
        for snapshot in self._ec2.snapshots.values():
            snapshot.kms_key_id = snapshot.kms_key_id or getattr(snapshot.volume, "kms_key_id", None)

    def _before_ModifyEbsDefaultKmsKeyId(self, params):
        self._default_key = params["KmsKeyId"]
        return self._before_GetEbsDefaultKmsKeyId(params)

    def _before_GetEbsDefaultKmsKeyId(self, params):
        return ec2_reply({"kmsKeyId": self._default_key})

    def _before_DescribeVpcBlockPublicAccessOptions(self, params):
        mode = self._cloud.public_access_blocks.get(None, "off")
        return ec2_reply({"vpcBlockPublicAccessOptions": {"internetGatewayBlockMode": mode}})

    def _before_DescribeVpcEndpointServices(self, params):
        zones = [each.name for each in self._ec2.describe_availability_zones()]
        start = "cn." * self._region.startswith("cn-")
        details = [
            {
                "serviceName": f"{start * (kind == 'Interface')}com.amazonaws.{self._region}.{name}",
                "serviceType": [{"serviceType": kind}],
                "availabilityZoneSet": zones,
            }
            for name, kind in [("s3", "Gateway"), ("dynamodb", "Gateway"), *((each, "Interface") for each in _SERVICES)]
        ]
        return ec2_reply({"serviceDetailSet": details})
