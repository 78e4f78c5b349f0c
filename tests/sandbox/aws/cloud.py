"""The account behind the endpoint, and what its services share."""

import functools
import math
import re
import threading
import time
import traceback

import botocore.config

from ..eks.front import Eks
from ..eks.images import Images
from ..faults import Faults
from ..kube.simulation import PlanePool
from ..loopback import Server
from ..timing import Timing
from . import protocol
from .endpoint import AwsHandler, Calls
from .log_groups import LogGroups
from .moto_account import MotoAccount
from .networking import Networking
from .principals import new_principal

_CLIENT_CONFIG = botocore.config.Config(retries={"total_max_attempts": 1}, proxies={})


class Cloud:
    def __init__(self, region):
        self.region = region
        self.moto = MotoAccount(region)
        self.account_id, self.partition = self.moto.id, self.moto.partition
        self.owner = new_principal(self.iam_arn("user/sandbox"))
        self._internal = new_principal(self.owner.arn, internal=True)
        self.planes = PlanePool()
        self.calls = Calls()
        self.faults = Faults()
        self.errors = []
        self._regions = {}
        self._clients = {}
        self._client_lock = threading.Lock()
        self._forget()
        self.server = Server(AwsHandler, self)

    def _forget(self):
        self.timing = Timing()
        self.kubernetes = True
        self.principals = {each.access_key: each for each in (self.owner, self._internal)}
        self.scaling_activities = {}
        self.service_roles = {}  # When each service's service-linked role was made. IAM does not list them.
        self.free_plan = self.implicit_actions = False
        self.cache_rules, self.images = [], Images()
        self.managed = set()  # The ids of what EC2 runs for another service.
        self.vpc_quota, self.vcpu_quota = 5, 1152
        self.public_access_blocks = {}  # The mode of VPC Block Public Access by subnet id, or under None for the rest.
        self.on_new_cluster = []  # Jobs to start on each control plane.
        self._roles_made, self._networking, self._log_groups = {}, {}, {}
        self.calls.clear()
        self.faults.clear()

    def _close_regions(self, recycle):
        self.faults.clear()
        for eks in list(self._regions.values()):
            eks.stop_jobs()
        regions, self._regions = self._regions, {}
        for eks in regions.values():
            eks.close(recycle)

    def reset(self):
        self._close_regions(recycle=True)
        self.moto.reset()
        self._forget()
        self.errors.clear()

    def close(self):
        try:
            self._close_regions(recycle=False)
        finally:
            self.planes.close()
            self.server.close()
            self.moto.close()

    def report_error(self, error):
        self.errors.append("".join(traceback.format_exception(error)))

    def iam_arn(self, resource):
        return f"arn:{self.partition}:iam::{self.account_id}:{resource}"

    def managed_policy(self, name):
        return f"arn:{self.partition}:iam::aws:policy/{name}"

    def role_age(self, name):
        """The seconds since a caller made this role. The sandbox's own are as old as can be."""
        return time.monotonic() - self._roles_made.get(name, -math.inf)

    def eks(self, region=None):
        region = region or self.region
        return self._regions.get(region) or self._regions.setdefault(region, Eks(self, region))

    def log_groups(self, region=None):
        return self._log_groups.setdefault(region or self.region, LogGroups())

    def principal(self, access_key, session_token):
        found = self.principals.get(access_key) or self.moto.session(access_key)
        return found if found and found.session_token == session_token else None

    def client(self, service, region=None, principal=None):
        """A client that never retries; by default the sandbox's own."""
        principal = principal or self._internal
        key = (service, region or self.region, principal.access_key)
        with self._client_lock:
            if key not in self._clients:
                self._clients[key] = protocol.isolated_session().create_client(
                    service, key[1], endpoint_url=self.server.url, config=_CLIENT_CONFIG, **principal.credentials
                )
            return self._clients[key]

    def dispatch(self, call, caller, headers, body):
        if call.service == "eks":
            reply = 200, self.eks(call.region).handle(call, caller), {}
        elif call.operation == "GetCallerIdentity":
            identity = {"Arn": caller.arn, "Account": self.account_id, "UserId": "AIDASANDBOX"}
            reply = protocol.query_reply(call.operation, identity)
        elif call.operation == "DescribeScalingActivities":
            reply = protocol.query_reply(call.operation, {"Activities": self._activities(call.params)})
        elif call.operation == "DescribePullThroughCacheRules":
            reply = 200, {"pullThroughCacheRules": self.cache_rules}, {}
        elif call.operation == "CreatePullThroughCacheRule":
            self.cache_rules.append(call.params)
            reply = 200, call.params, {}
        elif call.service == "servicequotas":
            quota = {"L-F678F1CE": self.vpc_quota, "L-1216C47A": self.vcpu_quota}.get(call.params.get("QuotaCode"))
            if call.operation != "GetServiceQuota" or quota is None:
                raise protocol.AwsError("NoSuchResourceException", "The sandbox has the quotas of VPCs and vCPUs only.")
            reply = 200, {"Quota": {**call.params, "Value": float(quota)}}, {}
        elif call.service == "ssm":
            reply = 200, self.images.parameter(call), {}
        elif call.service == "freetier":
            reply = 200, self._account_plan(call), {}
        elif call.service == "logs":
            forward = functools.partial(self.moto.forward, "logs", headers, body)
            reply = self.log_groups(call.region).answer(call, forward)
        elif call.service in ("ec2", protocol.BALANCING):
            forward = functools.partial(self.moto.forward, protocol.api_of(call.service, body), headers, body)
            with self.moto.ec2(call.region) as ec2:
                rules = self._networking.setdefault(call.region, Networking(self, call.region, ec2))
                reply = rules.answer(call, forward, internal=caller.internal)
        else:
            self._lag_in_iam(call, caller)
            reply = self.moto.forward(call.service, headers, body)
        if call.operation == "DescribeSubnets":
            reply = reply[0], re.sub(rb"<subnetId>(.*?)</subnetId>", self._with_block_mode, reply[1]), reply[2]
        if call.operation == "CreateRole" and reply[0] == 200 and not caller.internal:
            self._roles_made[call.params["RoleName"]] = time.monotonic()
        if call.operation == "AssumeRole" and reply[0] == 200:
            self.moto.record_use(call.params["RoleArn"], call.region)
        if call.writes:  # A pod may have gained or lost its IAM identity.
            for eks in list(self._regions.values()):
                eks.wake_kubelets()
        return reply

    def _account_plan(self, call):
        if call.operation != "GetAccountPlanState" or call.region != "us-east-1":
            raise protocol.AwsError("UnknownOperationException", "Only GetAccountPlanState, in us-east-1.", 404)
        plan = "FREE" if self.free_plan else "PAID"
        return {"accountId": self.account_id, "accountPlanType": plan, "accountPlanStatus": "ACTIVE"}

    def _lag_in_iam(self, call, caller):
        name = call.params.get("RoleName") if call.service == "iam" else None
        if name and not call.writes and not caller.internal:
            fault = self.faults.take("stale_reads", service="iam", operation=call.operation)
            if fault and self.role_age(name) < fault.details["lag"]:
                raise protocol.AwsError("NoSuchEntity", f"The role with name {name} cannot be found.", 404)

    def _with_block_mode(self, subnet_id):
        blocks = self.public_access_blocks
        mode = blocks.get(subnet_id[1].decode(), blocks.get(None, "off"))
        states = f"<internetGatewayBlockMode>{mode}</internetGatewayBlockMode>"
        return subnet_id[0] + f"<blockPublicAccessStates>{states}</blockPublicAccessStates>".encode()

    def _activities(self, params):
        name = params.get("AutoScalingGroupName")
        groups = [found for group, found in list(self.scaling_activities.items()) if name in (None, group)]
        return [activity for found in groups for activity in reversed(found)][: params.get("MaxRecords", 100)]
