"""A version of a group's own launch template as a plan holds it, before it is written. Pure."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ..._core.values import JsonView
from ..spec.images import CUSTOM, family_of
from ..spec.launch_templates import LaunchTemplate
from ..spec.nodegroup import NodegroupSpec
from ..spec.template_options import TemplateOptions
from .contents import TemplateContents


@dataclass(frozen=True)
class Draft:
    """Holds a version that is yet to be written."""

    contents: TemplateContents
    template: LaunchTemplate
    # The tags of the template itself, which are the default tags of its group.
    tags: JsonView = field(default_factory=dict)
    # The live version, if there is one.
    before: TemplateContents | None = None
    base: JsonView = field(default_factory=dict, repr=False)

    @property
    def changes(self) -> list[str]:
        """A phrase for each setting that differs from the live version."""
        return self.before.changes_to(self.contents) if self.before else []


def first_contents(
    spec: NodegroupSpec, defaults: TemplateOptions, carried: TemplateContents | None
) -> TemplateContents:
    """Return the contents of a new group's template. `carried` are those of the group that it succeeds."""
    image = spec.template_options.image_id
    if carried and not image and spec.ami_type in (None, CUSTOM):
        image = carried.image_id
    family = carried.family if carried and carried.image_id and not spec.ami_type else family_of(spec.ami_type)
    contents = TemplateContents.usual(family, own_image=bool(image)).with_options(defaults)
    default_tags = contents.tags
    if carried:
        kept = TemplateOptions(
            root_volume=carried.volume,
            metadata_options=carried.metadata,
            instance_tags=carried.tags,
            security_groups=carried.security_groups,
            kubelet=carried.kubelet,
            user_data=carried.user_data,
            placement_group=carried.placement_group,
            efa=carried.efa,
        )
        contents = replace(contents.with_options(kept, default_tags), ssh=carried.ssh)
    return replace(contents.with_spec(spec, default_tags), image_id=image)
