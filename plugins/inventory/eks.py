# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: eks
short_description: EKS clusters as hosts, across regions
version_added: 0.2.0
author: The nodeready.aws maintainers (@nodeready)
description:
  - Reads a file whose name ends in C(eks.yml) or C(eks.yaml).
  - Each cluster is the host C(NAME.REGION), with a local connection and the variables C(eks_cluster_name),
    C(eks_region) and C(eks_account). C(cluster) holds what M(nodeready.aws.eks_cluster_info) returns for it.
  - Where two accounts have a cluster of one name in one region, each is the host C(NAME.REGION.ACCOUNT).
  - It is in the groups C(eks_clusters), C(account_ACCOUNT), C(region_REGION),
    C(version_VERSION) and C(tag_KEY_VALUE).
  - Credentials come from the environment or a profile. A region that cannot be read fails the whole source.
  - Ansible only warns of a source that failed. The variable C(eks_inventory_sources) lists the files that were read.
options:
  plugin:
    description: Marks the file as this plugin's.
    type: str
    required: true
    choices: [nodeready.aws.eks]
  regions:
    description: Where to look. The default is the region of the environment or the profile.
    type: list
    elements: str
    default: []
  profile:
    description: An AWS profile. The hosts get it as C(eks_profile), which the role and the doctor's playbook read.
    type: str
  tags:
    description: Keep only the clusters that have all these tags.
    type: dict
    default: {}
  nodes:
    description:
      - Also add the clusters' running instances, by their ids, with their private address and the variable C(node).
      - They are in the groups C(eks_nodes) and C(nodes_HOST), after the name of their cluster's host.
    type: bool
    default: false
extends_documentation_fragment: [ansible.builtin.constructed, ansible.builtin.inventory_cache]
"""

EXAMPLES = r"""
# fleet.eks.yml
plugin: nodeready.aws.eks
regions: [us-east-2, eu-west-1]
tags: {Environment: prod}
groups:
  private: not cluster.resources_vpc_config.endpoint_public_access
cache: true
cache_plugin: ansible.builtin.jsonfile
cache_connection: ~/.cache/eks-inventory
"""

import re
import sys
from typing import Any

from ansible.errors import AnsibleParserError
from ansible.plugins.inventory import BaseInventoryPlugin, Cacheable, Constructable

from ..module_utils._aws.options import AWS_OPTIONS
from ..module_utils._core.context import Context
from ..module_utils._core.errors import InputError, NodereadyError, as_failure
from ..module_utils._core.options import valid_options
from ..module_utils._core.secrets import scrub
from ..module_utils._core.tags import string_map
from ..module_utils._core.text import did_you_mean
from ..module_utils._core.values import Json, given, names
from ..module_utils._core.wait import Deadline
from ..module_utils._fleet.reader import fingerprint, read_fleet
from ..plugin_utils._worker import as_data

_SECONDS = 120


class InventoryModule(BaseInventoryPlugin, Constructable, Cacheable):
    NAME = "nodeready.aws.eks"

    def verify_file(self, path: str) -> bool:
        return bool(super().verify_file(path)) and path.endswith(("eks.yml", "eks.yaml"))  # type: ignore[no-untyped-call]

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        plugin: Any = self
        super().parse(inventory, loader, path, cache)
        try:
            self._refuse_unknown(plugin._read_config_data(path))
            wanted = string_map(plugin.get_option("tags"), "tags") or {}
            for found in self._fleet(path, use_cache=cache):
                if wanted.items() <= (found["cluster"].get("tags") or {}).items():
                    self._add_cluster(as_data(found))
            read = inventory.groups["all"].get_vars().get("eks_inventory_sources", [])
            inventory.set_variable("all", "eks_inventory_sources", [*read, path])
        except NodereadyError as error:
            raise AnsibleParserError(scrub(str(as_failure(error)))) from None

    def _refuse_unknown(self, stated: Json) -> None:
        """Ansible passes over an unknown option, and `region` for `regions` would quietly give other clusters."""
        plugin: Any = self
        known = plugin.get_options().keys()
        for name in stated.keys() - known:
            raise InputError(f"{name} is not an option of this inventory.{did_you_mean(str(name), known)}")

    def _fleet(self, path: str, *, use_cache: bool) -> list[Json]:
        """`use_cache` is false when Ansible is told to refresh."""
        plugin: Any = self
        options = valid_options(given(profile=plugin.get_option("profile")), AWS_OPTIONS)
        regions = names(word for each in plugin.get_option("regions") for word in each.lower().split())
        with_nodes, caching = plugin.get_option("nodes"), plugin.get_option("cache")
        # An edit of the file, or another account or region in the environment, must not get the old answer.
        asked = [*(regions or [options["region"]]), options["profile"], with_nodes]
        key = plugin.get_cache_key(path)
        context, places = Context(Deadline(_SECONDS)), regions or [options["region"]]
        kept = (plugin._cache.get(key) if caching and use_cache else None) or {}
        caller = fingerprint(options, places[0], context, kept.get("caller", {})) if caching else {}
        if kept.get("asked") == asked and kept.get("caller", {}).get("account") == caller["account"]:
            return list(kept["fleet"])
        fleet = read_fleet(options, places, context, with_nodes=with_nodes)
        if caching:
            plugin._cache[key] = {"asked": asked, "caller": caller, "fleet": fleet}
        return fleet

    def _add_cluster(self, found: Json) -> None:
        plugin: Any = self
        cluster, region = found["cluster"], found["region"]
        account = cluster["arn"].split(":")[4]
        host = self._host_name(f"{cluster['name']}.{region}", account)
        own = {
            "eks_account": account,
            "eks_cluster_name": cluster["name"],
            "eks_region": region,
            **given(eks_profile=plugin.get_option("profile")),
        }
        local = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
        tags = (f"tag_{key}_{value}" for key, value in (cluster.get("tags") or {}).items())
        groups = ["eks_clusters", f"account_{account}", f"region_{region}", f"version_{cluster.get('version')}", *tags]
        self._add_host(host, {**own, **local, "cluster": cluster}, groups)
        for node in found["nodes"]:
            variables = {**own, "ansible_host": node["address"], "node": node}
            self._add_host(node["instance_id"], variables, ["eks_nodes", f"nodes_{host}"])

    def _host_name(self, short: str, account: str) -> str:
        """A name that two accounts share is given to neither, so that --limit never picks one of them by chance."""
        plugin: Any = self
        inventory = plugin.inventory
        other = inventory.hosts.get(short)
        if other and (theirs := other.vars.get("eks_account", account)) != account and "cluster" in other.vars:
            self._rename(other, f"{short}.{theirs}")
        shared = any(re.fullmatch(rf"{re.escape(short)}\.\d{{12}}", name) for name in inventory.hosts)
        return f"{short}.{account}" if shared else short

    def _rename(self, host: Any, name: str) -> None:
        plugin: Any = self
        inventory, nodes = plugin.inventory, _group_name(f"nodes_{host.name}")
        groups = [each.name for each in host.get_groups() if host.name in each.host_names]
        inventory.remove_host(host)
        for group in groups:
            inventory.add_host(name, group)
        for key, value in host.vars.items():
            inventory.set_variable(name, key, value)
        if nodes in inventory.groups:
            for node in inventory.groups[nodes].get_hosts():
                inventory.add_host(node.name, inventory.add_group(_group_name(f"nodes_{name}")))
            inventory.remove_group(nodes)

    def _add_host(self, name: str, variables: Json, groups: list[str]) -> None:
        plugin: Any = self
        inventory, strict = plugin.inventory, plugin.get_option("strict")
        for group in groups:
            inventory.add_host(name, inventory.add_group(_group_name(group)))
        for key, value in variables.items():
            inventory.set_variable(name, key, value)
        plugin._set_composite_vars(plugin.get_option("compose"), variables, name, strict=strict)
        plugin._add_host_to_composed_groups(plugin.get_option("groups"), variables, name, strict=strict)
        plugin._add_host_to_keyed_groups(plugin.get_option("keyed_groups"), variables, name, strict=strict)


def _group_name(name: str) -> str:
    return re.sub(r"\W", "_", name, flags=re.ASCII)
