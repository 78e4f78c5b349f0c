"""One account in moto. What depends on moto's internals is here and in networking.py."""

import contextlib
import functools
import itertools
import json
import os
import threading
import uuid

import moto.core.responses
import moto.core.utils
from moto.autoscaling.models import InstanceState, autoscaling_backends
from moto.cloudformation.models import cloudformation_backends
from moto.ec2.models import ec2_backends
from moto.ec2.models.security_groups import SecurityGroupRule
from moto.ecr.models import ecr_backends
from moto.elb.models import elb_backends
from moto.elbv2.models import elbv2_backends
from moto.events.models import events_backends
from moto.iam.aws_managed_policies import aws_managed_policies_data
from moto.iam.models import AWSManagedPolicy, iam_backends
from moto.kms.models import kms_backends
from moto.logs.models import logs_backends
from moto.moto_server.werkzeug_app import create_backend_app
from moto.sqs.models import sqs_backends
from moto.sts.models import sts_backends
from moto.utilities.utils import get_partition
from werkzeug.test import Client

from .principals import Principal
from .protocol import isolated_session

_FIRST_ACCOUNT = 123456789012
_BACKENDS = {
    "autoscaling": autoscaling_backends,
    "cloudformation": cloudformation_backends,
    "ec2": ec2_backends,
    "ecr": ecr_backends,
    "elb": elb_backends,
    "elbv2": elbv2_backends,
    "events": events_backends,
    "iam": iam_backends,
    "kms": kms_backends,
    "logs": logs_backends,
    "sqs": sqs_backends,
    "sts": sts_backends,
}
_JSON_VERSIONS = {"ecr": "1.1", "events": "1.1", "kms": "1.1", "logs": "1.1", "sqs": "1.0"}
# moto's state is global and not thread-safe, so sandboxes in one process take turns and differ by account.
_lock = threading.RLock()
_accounts_in_use = set()
_apps = {}
# moto lists the methods of a service anew for each call.
moto.core.responses.method_names_from_class = functools.cache(moto.core.utils.method_names_from_class)
# It shows the description of a rule only if that is for a range.
SecurityGroupRule.description = property(lambda rule: (rule.source_group | rule.ip_range).get("Description"))
# moto opens a session to word an error, which fails while a test has AWS_PROFILE name a missing profile.
moto.core.utils.Session = isolated_session


class MotoAccount:
    def __init__(self, region):
        os.environ.setdefault("MOTO_EC2_LOAD_DEFAULT_AMIS", "false")  # They are slow to load, on every reset.
        self.partition = get_partition(region)
        with _lock:
            self.id = next(str(n) for n in itertools.count(_FIRST_ACCOUNT) if str(n) not in _accounts_in_use)
            _accounts_in_use.add(self.id)
            for service in _BACKENDS.keys() - _apps.keys():
                _apps[service] = create_backend_app(service)
        catalogue = json.loads(aws_managed_policies_data).items()
        self._aws_policies = [AWSManagedPolicy.from_data(name, self.id, region, data) for name, data in catalogue]
        self._touched = True
        self.reset()

    def close(self):
        _accounts_in_use.discard(self.id)

    @property
    def _iam(self):
        return iam_backends[self.id][self.partition]

    def reset(self):
        with _lock:
            if not self._touched:
                return
            for backends in _BACKENDS.values():
                for backend in backends[self.id].values():
                    backend.reset()
            for policy in self._aws_policies:
                policy.attachment_count = 0
            self._iam.aws_managed_policies = {policy.arn: policy for policy in self._aws_policies}
            self._iam.managed_policies.update(self._iam.aws_managed_policies)
            self._touched = False

    def forward(self, service, headers, body):
        """moto's status, body and headers for a request."""
        headers = {**headers, "x-moto-account-id": self.id}
        with _lock:
            self._touched = True
            reply = Client(_apps[service]).post("/", data=body, headers=headers)
        version = _JSON_VERSIONS.get(service)
        return (
            reply.status_code,
            reply.get_data(),
            {"Content-Type": f"application/x-amz-json-{version}" if version else "text/xml"},
        )

    @contextlib.contextmanager
    def ec2(self, region):
        """moto's own EC2 objects, under its lock."""
        with _lock:
            yield ec2_backends[self.id][region]

    def _role(self, arn):
        return next((role for role in self._iam.roles.values() if role.arn == arn), None)

    def principal_id(self, arn):
        """The unique id of a role or user, or None if there is none."""
        with _lock:
            everyone = [*self._iam.roles.values(), *self._iam.users.values()]
            return next((each.id for each in everyone if each.arn == arn), None)

    def record_use(self, role_arn, region):
        """Set the RoleLastUsed that GetRole returns, as moto never does."""
        with _lock:
            if role := self._role(role_arn):
                role.last_used, role.last_used_region = moto.core.utils.utcnow(), region

    def trust_policy(self, role_arn):
        with _lock:
            role = self._role(role_arn)
            return role and json.loads(role.assume_role_policy_document)

    def role_policies(self, role_arn):
        with _lock:
            role = self._role(role_arn)
            if role is None:
                return []
            versions = [version for policy in role.managed_policies.values() for version in policy.versions]
            documents = [*role.policies.values(), *(version.document for version in versions if version.is_default)]
        return [json.loads(document) for document in documents]

    def session(self, access_key):
        """The principal behind a key that AssumeRole gave out, if any."""
        with _lock:
            for each in sts_backends[self.id][self.partition].assumed_roles:
                if each.access_key_id == access_key:
                    keys = (access_key, each.secret_access_key, each.session_token)
                    return Principal(each.arn, *keys, each.role_arn, self.role_policies(each.role_arn))
        return None

    def show_scaling_group(self, region, name, scaling, instance_ids):
        """Make an Auto Scaling group show sizes and instances, without moto launching any of its own."""
        with _lock:
            group = autoscaling_backends[self.id][region].autoscaling_groups.get(name)
            if group is None:
                return
            group.min_size, group.max_size = scaling["minSize"], scaling["maxSize"]
            group.desired_capacity = scaling["desiredSize"]
            instances = map(ec2_backends[self.id][region].get_instance, instance_ids)
            group.instance_states = [InstanceState(each, autoscaling_group=group) for each in instances]

    def set_stack_status(self, region, stack_id, status, reason, resource):
        with _lock:
            stack = cloudformation_backends[self.id][region].get_stack(stack_id)
            if reason:
                stack._add_stack_event("CREATE_FAILED", reason)
                event = stack.events[-1]
                event.logical_resource_id, event.resource_type = resource
                event.physical_resource_id = str(uuid.uuid4())
            stack._add_stack_event(status)
            stack.status = status
