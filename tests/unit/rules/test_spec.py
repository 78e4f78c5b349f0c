import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import InputError
from ansible_collections.nodeready.aws.plugins.module_utils._core.options import validated
from ansible_collections.nodeready.aws.plugins.module_utils._rules.spec import RULE_OPTIONS, parse_rules


def rules(*entries):
    return parse_rules(validated(list(entries), RULE_OPTIONS, "rules"))


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"from": "10.0.0.0/8", "ports": 443}, ["tcp 443 from 10.0.0.0/8"]),
        ({"from": " 10.1.2.3 ", "ports": "80, 8000 - 8080"}, [f"tcp {x} from 10.1.2.3/32" for x in (80, "8000-8080")]),
        ({"to": ["Self", "self"], "protocol": "all"}, ["all traffic to self"]),
        ({"from": "2001:DB8:0::/32", "protocol": "UDP", "ports": "all"}, ["udp all from 2001:db8::/32"]),
        ({"from": "pl-0123abcd", "protocol": "icmp"}, ["icmp all from pl-0123abcd"]),
    ],
)
def test_an_entry_is_a_rule_for_each_port_and_peer(entry, expected):
    assert [str(each.rule) for each in rules(entry)] == expected


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"ports": 443}, "either from"),
        ({"from": "self", "to": "self", "ports": 443}, "either from"),
        ({"from": "self"}, "needs ports"),
        ({"from": "self", "protocol": "all", "ports": 443}, "takes no ports"),
        ({"from": "self", "ports": "443-80"}, "ports holds '443-80'"),
        ({"from": "self", "ports": 65536}, "ports holds '65536'"),
        ({"from": "10.1.2.3/8", "ports": 443}, "Write 10.0.0.0/8, or 10.1.2.3"),
        ({"from": "10.8.0.0", "ports": 443}, "is one address"),
        ({"from": "bastion", "ports": 443}, "neither a range"),
        ({"from": "self", "ports": 443, "description": "Zoë's"}, "ASCII"),
    ],
)
def test_what_is_unclear_is_refused(entry, cause):
    with pytest.raises(InputError, match=cause):
        rules(entry)


def test_a_rule_cannot_be_both_there_and_not():
    entry = {"from": "self", "ports": 443}
    with pytest.raises(InputError, match="both as present and as absent"):
        rules(entry, {**entry, "state": "absent"})
