"""What EC2 runs on behalf of another service, as for Auto Mode. Its lists leave that out unless they are asked."""

from xml.etree import ElementTree

LISTS = ("DescribeInstances", "DescribeNetworkInterfaces", "DescribeVolumes")
_IDS = {"instancesSet": "instanceId", "networkInterfaceSet": "networkInterfaceId", "volumeSet": "volumeId"}


def with_managed(body, managed, included):
    """Return a list's reply with the things that have these ids marked, or else taken out."""
    root = ElementTree.fromstring(body)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    for name, member in _IDS.items():
        for listed in list(root.iter(name)):
            for item in [each for each in listed if each.findtext(member) in managed]:
                item.append(ElementTree.fromstring("<operator><managed>true</managed></operator>"))
                if not included:
                    listed.remove(item)
    return ElementTree.tostring(root)
