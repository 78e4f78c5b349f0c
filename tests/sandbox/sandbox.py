"""The sandbox as tests see it: an AWS account on loopback."""

import functools
import os
import secrets

from .aws import resources
from .aws.principals import new_principal, policy_document
from .cluster import Cluster
from .harsh import make_harsh
from .loopback import ambient_hidden, clean_environment
from .waiting import SandboxError


class Sandbox:
    """A context manager. What its helpers do is not recorded in `calls` and meets no fault of the endpoint."""

    def __init__(self, region="us-east-2"):
        self.region = region

    def __enter__(self):
        with ambient_hidden():  # moto reads the user's profile as it loads.
            from .aws.cloud import Cloud  # It takes seconds to import, and a ControlPlane alone does not need it.

            self._cloud = cloud = Cloud(self.region)
        self.account_id, self.partition, self.url = cloud.account_id, cloud.partition, cloud.server.url
        self.calls, self.faults, self.errors, self.owner = cloud.calls, cloud.faults, cloud.errors, cloud.owner
        self.env = self.owner.env = self._env_of(self.owner)
        return self

    def __exit__(self, *_):
        self._cloud.close()

    def reset(self):
        """Empty the account, and forget calls, faults and timing."""
        self.__dict__.pop("network", None)
        self._cloud.reset()

    def check(self):
        """Raise if something went wrong inside the sandbox itself."""
        if self.errors:
            raise SandboxError(self.errors[0])

    @property
    def timing(self):
        return self._cloud.timing

    @property
    def kubernetes(self):
        """Whether new clusters get a control plane. Without one their endpoint refuses connections."""
        return self._cloud.kubernetes

    @kubernetes.setter
    def kubernetes(self, wanted):
        self._cloud.kubernetes = wanted

    def demand_implicit_actions(self):
        """From now on a caller also needs the actions that AWS takes in its name, beyond iam:PassRole."""
        self._cloud.implicit_actions = True

    def log_group(self, name):
        """Members of the group's record, such as storedBytes, that a test sets."""
        return self._cloud.log_groups().fields[name]

    def publish_parameter(self, name, value):
        """Have SSM serve a public parameter, as the makers of other images do."""
        self._cloud.images.others[name] = value

    def publish_images(self, day=None):
        """AWS publishes a new release of every node image, today or on a day such as "20260301"."""
        self._cloud.images.publish(day)

    def use_free_plan(self):
        """Put the account on the Free plan, where only the instance types of the Free Tier launch."""
        self._cloud.free_plan = True

    def set_vpc_quota(self, quota):
        """Allow so many VPCs in a region, and as many internet gateways. It starts at five."""
        self._cloud.vpc_quota = quota

    def set_vcpu_quota(self, quota):
        """What Service Quotas says of On-Demand Standard instances. Launches are not held to it."""
        self._cloud.vcpu_quota = quota

    def mark_managed(self, *ids):
        """Make these instances, interfaces or volumes those of another service, such as Auto Mode or Lambda."""
        self._cloud.managed.update(ids)

    def block_public_access(self, mode="block-bidirectional", excluded=()):
        """Turn on VPC Block Public Access, but not for the `excluded` subnets. The other mode is block-ingress."""
        self._cloud.public_access_blocks = {None: mode, **dict.fromkeys(excluded, "off")}

    def harsh(self, seed):
        """Turn on every fault that passes by itself, as this seed deals them. Return the faults, by name."""
        return make_harsh(self._cloud, seed)

    def _env_of(self, principal):
        return {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_REGION": self.region,
            "AWS_DEFAULT_REGION": self.region,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            **{name.upper(): value for name, value in principal.credentials.items()},
        }

    def process_env(self):
        """A whole environment for a child process: this one's, with `env` in place of any real account or cluster."""
        return {**clean_environment(), **self.env}

    def client(self, service, principal=None, region=None):
        """A botocore client that never retries. Its calls are recorded and meet faults."""
        return self._cloud.client(service, region, principal or self.owner)

    @functools.cached_property
    def network(self):
        return resources.create_network(self._cloud)

    @property
    def vpc_id(self):
        return self.network.vpc_id

    @property
    def subnets(self):
        return list(self.network.subnets)

    @property
    def security_group(self):
        return self.network.security_group

    def role(self, name, service, policies=()):
        """The ARN of a role that trusts `service` and has these AWS managed policies, made if it is missing."""
        return resources.ensure_role(self._cloud, name, service, policies)

    def cluster_role(self, name="sandbox-cluster"):
        return self.role(name, "eks.amazonaws.com", ["AmazonEKSClusterPolicy"])

    def node_role(self, name="sandbox-node", policies=resources.NODE_POLICIES):
        return self.role(name, "ec2.amazonaws.com", policies)

    def add_user(self, name, policy=None):
        """Another principal. `policy` is a document or a list of actions; None allows everything."""
        return self._add_principal(self._cloud.client("iam").create_user(UserName=name)["User"]["Arn"], policy)

    def add_role_session(self, name, policy=None):
        """Like `add_user`, with the temporary credentials of an assumed role."""
        arn = f"arn:{self.partition}:sts::{self.account_id}:assumed-role/{name}/session"
        role = self.role(name, "ec2.amazonaws.com")
        return self._add_principal(arn, policy, role_arn=role, session_token=f"dummy-{secrets.token_hex(32)}")

    def _add_principal(self, arn, policy, **fields):
        principal = new_principal(arn, policies=None if policy is None else [policy_document(policy)], **fields)
        principal.env = self._env_of(principal)
        self._cloud.principals[principal.access_key] = principal
        return principal

    def add_eksctl_stack(self, cluster, nodegroup=None, status="ROLLBACK_COMPLETE", reason=None, tags=None):
        """A CloudFormation stack named and tagged as by eksctl; `reason` adds a CREATE_FAILED event."""
        return resources.create_eksctl_stack(self._cloud, cluster, nodegroup, status, reason, tags)

    def create_cluster(self, name="test", *, kubernetes=None, wait=True, **overrides):
        params = {
            "roleArn": overrides.get("roleArn") or self.cluster_role(),
            "accessConfig": {"authenticationMode": "API_AND_CONFIG_MAP"},
            **overrides,
            "resourcesVpcConfig": {"subnetIds": self.subnets, **overrides.get("resourcesVpcConfig", {})},
        }
        default = self.kubernetes
        self.kubernetes = default if kubernetes is None else kubernetes
        try:
            self._cloud.client("eks").create_cluster(name=name, **params)
        finally:
            self.kubernetes = default
        cluster, state = self.cluster(name), self._cloud.eks().clusters[name]
        if wait:
            cluster.wait(lambda: state.status != "CREATING", f"the cluster {name}", timeout=240)
        return cluster

    def cluster(self, name):
        """The handle of a cluster, however it was created."""
        state = self._cloud.eks().clusters.get(name)
        if state is None:
            raise SandboxError(f"There is no cluster {name}.")
        return Cluster(self, self._cloud, state)
