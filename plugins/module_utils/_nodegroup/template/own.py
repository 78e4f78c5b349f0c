"""Plans what one group's own launch template is to hold, and writes that when the group is created or rolled."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..._aws.cluster_settings import cluster_security_group
from ..._aws.errors import AwsDenied
from ..._core.context import Context
from ..._core.errors import InputError
from ..._core.text import join_names
from ..._core.values import Json, JsonView
from ..scope import Scope
from ..spec.images import CUSTOM, WINDOWS, family_of
from ..spec.launch_templates import UNWRITTEN, LaunchTemplate, LaunchTemplateRef
from ..spec.nodegroup import NodegroupSpec
from ..spec.template_options import TemplateOptions
from .contents import SETTINGS_MEMBER, SshAccess, TemplateContents
from .data import contents_of, data_of, description_of, user_data_of
from .draft import Draft, first_contents
from .ownership import owns_template
from .store import TemplateStore
from .user_data import includes

_SSH_PORT, _RDP_PORT = 22, 3389
# In the default tag Name, it stands for the group's name.
GROUP_NAME = "{nodegroup}"


class OwnTemplate:
    """Drafts versions of the template of one group, and publishes the last draft."""

    def __init__(self, context: Context, scope: Scope, spec: NodegroupSpec) -> None:
        self.store = TemplateStore(scope.aws, scope.name, spec.name)
        self.draft: Draft | None = None
        self._context, self._scope = context, scope
        self._spec = self._less_cluster_group(spec)
        self._given_up = False
        self._default_tags: dict[str, dict[str, str]] = {}
        # Whether the draft only serves `template_defaults`, so that the group can do without it.
        self.optional = False

    def for_creation(self, spec: NodegroupSpec, defaults: TemplateOptions, predecessor: Json | None) -> Draft | None:
        """Draft the first version of a new group, or return None if it needs no template or may not have one.

        From the lowest, the layers are what EKS would give, the defaults, the template of a group that this one
        succeeds under the same name, and the group's options.
        """
        spec, self.draft = self._less_cluster_group(spec), None
        carried = self._carried(predecessor) if predecessor and spec.succeeds and not spec.template else None
        self.optional = not spec.template_options.stated and not carried
        if spec.template or (self.optional and (self._given_up or not defaults.stated)):
            return None
        tags = {
            **(self._tags_from_defaults(predecessor) if predecessor and carried else {}),
            **(defaults.instance_tags or {}),
        }
        name = spec.alias or spec.name
        tags |= {"Name": tags["Name"].replace(GROUP_NAME, name)} if "Name" in tags else {}
        contents = first_contents(spec, replace(defaults, instance_tags=tags), carried)
        if contents.efa and not contents.placement_group and spec.template_options.placement_group is None:
            contents = replace(contents, placement_group=self.store.name)
        draft = self._drafted(contents, tags, spec.instance_types)
        try:
            self._require_rights(draft)
        except AwsDenied as error:
            self.do_without(error)
            return None
        self.draft = draft
        return draft

    def do_without(self, error: Exception) -> None:
        """Give up the draft, as the caller may not make or use it. Raise InputError unless it is `optional`."""
        name, self.draft = self._spec.name, None
        if not self.optional:
            needs = join_names(self._spec.template_options.stated, 7) or "the settings of the group that it replaces"
            raise InputError(f"Node group {name} needs a launch template for {needs}, but {error}") from error
        self._given_up = True
        self._context.warn(
            f"Node group {name} gets no launch template, and so none of template_defaults, such as encryption. {error}"
        )

    def for_update(self, live: Json) -> Draft | None:
        """Draft the next version of a live group's own template, or return None if the live one will do."""
        self.draft, self.optional = None, False
        version = self._version(live) if owns_template(self._scope.name, live) else None
        if version is None:
            return None
        before = self._contents(version, live)
        stated = self._spec.template_options.instance_tags
        kept = self._tags_from_defaults(live) if stated is not None and before.tags.keys() - stated.keys() else {}
        wanted = before.with_spec(self._spec, kept)
        if before.changes_to(wanted):
            self.draft = replace(self._drafted(wanted, {}, live.get("instanceTypes"), version), before=before)
        return self.draft

    def require_rights(self) -> None:
        """Raise InputError if the caller may not write the draft."""
        try:
            if self.draft:
                self._require_rights(self.draft)
        except AwsDenied as error:
            raise InputError(
                f"Node group {self._spec.name} needs a new version of its template, but {error}"
            ) from error

    def immutable_changes(self, live: Json) -> list[tuple[str, str, str]]:
        """Return the option, old and new value of each template setting that the live group cannot take."""
        spec, options, used = self._spec, self._spec.template_options, live.get("launchTemplate") or {}
        if not owns_template(self._scope.name, live):
            if not options.stated or self._has_already(live):
                return []
            old = used.get("name") or used.get("id") or "none"
            return [("launch_template", old, f"one of its own, for {join_names(options.stated, 7)}")]
        if not self._is_concerned:
            return []
        version = self._version(live)
        if version is None:
            gone = options.stated and not self._unreadable(live)
            return [("launch_template", f"{used['name']}, which was deleted,", "a new one")] if gone else []
        family = self._contents(version, live).family
        if options.image_id and not version.custom_image:
            return [("the source of the image", "an EKS image", "a custom image")]
        if version.custom_image and spec.ami_type and (options.image_id or spec.ami_type == CUSTOM):
            return [("ami_type", family, spec.ami_type)] if family_of(spec.ami_type) != family else []
        return []

    def has_key_already(self, live: Json) -> bool:
        """Return whether someone else's template, such as eksctl's, gives the group the stated SSH key."""
        version = self._version(live) if self._spec.ssh_key and "launchTemplate" in live else None
        return bool(version and version.data.get("KeyName") == self._spec.ssh_key)

    def described(self, group: Json) -> Json:
        """Return a live group with the settings of its own template, if it has one that can be read."""
        is_readable = owns_template(self._scope.name, group) and not self._unreadable(group)
        version = self._version(group) if is_readable else None
        if version is None:
            return group
        contents = self._contents(version, group)
        stated = contents.with_spec(self._spec).ssh  # Only the task knows the sources behind their digest.
        return {
            **group,
            SETTINGS_MEMBER: replace(contents, ssh=stated if stated == contents.ssh else contents.ssh).shown(),
        }

    def publish(self) -> dict[str, str]:
        """Write the draft unless it exists, and return the `launchTemplate` of a request to EKS."""
        if self.draft is None:
            raise ValueError("There is no draft.")
        draft, scope, contents = self.draft, self._scope, self.draft.contents
        if contents.ssh and not contents.ssh.group_id and contents.ssh.sources is not None:
            port = _RDP_PORT if contents.family == WINDOWS else _SSH_PORT
            group_id = self.store.put_ssh_group(contents.ssh, port, scope.network["vpcId"], draft.tags)
            contents = replace(contents, ssh=replace(contents.ssh, group_id=group_id))
        if contents.placement_group == self.store.name:
            self.store.put_placement_group(draft.tags)
        data, description = self._data(contents, draft.base, len(draft.template.interfaces)), description_of(contents)

        def is_wanted(version: LaunchTemplate) -> bool:
            return version.description == description and _unordered(version.data) == _unordered(data)

        version = self.store.put(data, description, draft.tags, is_wanted)
        scope.account.note_template(version)
        return {"id": version.id, "version": version.version}

    @property
    def _is_concerned(self) -> bool:
        """Whether the task states anything that an own template holds."""
        spec = self._spec
        return bool(spec.template_options.mentioned or spec.disk_size or spec.ssh_key or spec.ami_type == CUSTOM)

    def _less_cluster_group(self, spec: NodegroupSpec) -> NodegroupSpec:
        """Return the spec without the cluster's security group, which the nodes get in any case."""
        options = spec.template_options
        if not options.security_groups:
            return spec
        added = tuple(each for each in options.security_groups if each != cluster_security_group(self._scope.cluster))
        return replace(spec, template_options=replace(options, security_groups=added))

    def _has_already(self, live: Json) -> bool:
        """Return whether a group with no template, or with someone else's, has all the stated settings."""
        options = self._spec.template_options
        if "launchTemplate" not in live:
            return options.stated == ["root_volume"] and options.root_volume == {"VolumeSize": live.get("diskSize")}
        version = self._version(live)
        if version is None:
            return False
        has = self._contents(version, live)
        family = family_of(self._spec.ami_type) if options.image_id else has.family
        if not includes(family, user_data_of(version), options.user_data or "", options.kubelet or {}):
            return False
        groups = tuple({*has.security_groups, *(options.security_groups or ())})
        rest = replace(options, security_groups=groups, user_data=None, kubelet=None)
        return not has.changes_to(has.with_options(rest, has.tags))

    def _carried(self, predecessor: Json) -> TemplateContents | None:
        """Return the settings of the predecessor's own template. Its default tags and own groups stay behind."""
        if not owns_template(self._scope.name, predecessor):
            return None
        if error := self._unreadable(predecessor):
            raise InputError(f"The settings of node group {predecessor['nodegroupName']} cannot be read: {error}")
        version = self._version(predecessor)
        if version is None:
            return None
        old, defaults = self._contents(version, predecessor), self._tags_from_defaults(predecessor)
        old = replace(old, placement_group="") if old.placement_group == version.name else old
        ssh = old.ssh
        if ssh and ssh.group_id:
            ssh = SshAccess.admitting(ssh.key, self._spec.ssh_sources or self.store.ssh_sources(ssh.group_id))
        return replace(old, tags={key: value for key, value in old.tags.items() if defaults.get(key) != value}, ssh=ssh)

    def _tags_from_defaults(self, group: Json) -> dict[str, str]:
        """Return the default tags that a group got. They are on its template too, where others may have added some."""
        name = group["nodegroupName"]
        if name not in self._default_tags:
            version = self._version(group)
            on_instances = self._contents(version, group).tags if version else {}
            tags = TemplateStore(self._scope.aws, self._scope.name, name).tags() or {}
            self._default_tags[name] = {key: value for key, value in tags.items() if key in on_instances}
        return self._default_tags[name]

    def _version(self, group: Json) -> LaunchTemplate | None:
        """Return the version that a group runs on, or None if it is gone, or is unreadable and can be done without."""
        if error := self._unreadable(group):
            if self._spec.template_options.mentioned:
                raise InputError(f"The launch template of node group {group['nodegroupName']} cannot be read: {error}")
            if self._is_concerned:
                self._context.warn(f"disk_size and remote_access of {self._spec.name} were not compared. {error}")
            return None
        return self._scope.account.template(_reference(group))

    def _unreadable(self, group: Json) -> AwsDenied | None:
        try:
            self._scope.account.template(_reference(group))
        except AwsDenied as error:
            return error
        return None

    def _contents(self, version: LaunchTemplate, group: Json) -> TemplateContents:
        return contents_of(version, group.get("amiType"), self._scope.cluster)

    def _drafted(
        self,
        contents: TemplateContents,
        tags: JsonView,
        types: Sequence[str] | None,
        live: LaunchTemplate | None = None,
    ) -> Draft:
        base = live.data if live else {}
        data = self._data(contents, base, self._efa_cards(types or ()) if contents.efa else 0)
        return Draft(
            contents, LaunchTemplate(live.id if live else "", self.store.name, UNWRITTEN, data), tags, base=base
        )

    def _efa_cards(self, types: Sequence[str]) -> int:
        """Return as many as every type has. One that has none is left to the preflight."""
        try:
            machines = filter(None, map(self._scope.account.machine, types))
            return min((each.efa_cards for each in machines), default=0) or 1
        except AwsDenied as error:
            raise InputError(f"efa needs the number of the instances' network cards, but {error}") from error

    def _data(self, contents: TemplateContents, base: JsonView, cards: int) -> Json:
        device = None
        try:
            image = self._scope.account.image(contents.image_id) if contents.image_id else None
            device = image.get("RootDeviceName") if image else None
        except AwsDenied as error:
            self._context.warn(
                f"The root device of {contents.image_id} is taken to be the usual one. If the image has another, "
                f"root_volume makes a second volume instead. {error}"
            )
        return data_of(contents, self._scope.cluster, device, base, cards)

    def _require_rights(self, draft: Draft) -> None:
        ssh = draft.contents.ssh
        self.store.require_rights(draft.tags, self._scope.network.get("vpcId") if ssh and not ssh.group_id else None)


def _reference(group: Json) -> LaunchTemplateRef:
    used = group["launchTemplate"]
    return LaunchTemplateRef(used.get("id"), None if used.get("id") else used.get("name"), used.get("version"))


def _unordered(value: object) -> object:
    """EC2 may list tags, devices and security groups in any order."""
    if isinstance(value, dict):
        return sorted((name, _unordered(each)) for name, each in value.items())
    return sorted(map(_unordered, value), key=repr) if isinstance(value, list) else value
