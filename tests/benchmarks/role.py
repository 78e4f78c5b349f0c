"""The role, beside the last release, and beside the waits that nothing could spare it."""

from .bench import row
from .nodegroups import compare

# The seconds that each of these calls takes to have its effect. docs/maintainers/measurements.md has their sources.
DELAYS = {
    "CreateNatGateway": ("network", 100),
    "CreateCluster": ("create", 606),
    "CreateAddon": ("create", 30),
    "CreateNodegroup": ("create", 108),
    "DeleteNodegroup": ("delete", 240),
    "DeleteCluster": ("delete", 240),
    "DeleteNatGateway": ("network", 60),
}
SCALE = 1 / 4
# Nodes need the CNI, and CoreDNS needs nodes. A NAT gateway could go while the control plane does.
CHAINS = {
    "present": ("CreateCluster", "CreateAddon", "CreateNodegroup", "CreateAddon"),
    "absent": ("DeleteNodegroup", "DeleteCluster"),
}


def from_a_name(bench, cluster):
    sandbox, seconds = bench.sandbox, {}

    def delay(call):
        if call.operation in DELAYS:
            field, amount = DELAYS[call.operation]
            setattr(sandbox.timing, field, amount * SCALE)

    sandbox.faults.after_write(delay)
    for state in CHAINS:
        variables = {"eks_cluster_name": "ci", "eks_state": state}
        seconds[state] = bench.run(
            [{"ansible.builtin.include_role": {"name": "nodeready.aws.eks"}, "vars": variables}]
        ).seconds
    chains = {state: SCALE * sum(DELAYS[each][1] for each in chain) for state, chain in CHAINS.items()}
    for work, states in (("Create", ["present"]), ("Teardown", ["absent"]), ("Both", CHAINS)):
        own, chain = (sum(each[state] for state in states) for each in (seconds, chains))
        text = f"{own:.0f} s, {own / chain - 1:+.0%}"
        row(f"{work}, from a name alone, against the longest chain", f"{chain:.0f} s", text, "+10%", own <= 1.1 * chain)


def unchanged(bench, cluster):
    variables = {"eks_cluster_name": "ci", "eks_subnets": bench.sandbox.subnets}
    tasks = [{"ansible.builtin.include_role": {"name": "nodeready.aws.eks"}, "vars": variables}]
    versions = (bench.released, None)
    bench.run(tasks, collections=bench.released)
    for collections in versions:
        assert "changed=0" in bench.run(tasks, collections=collections).output
    seconds = bench.side_by_side(*(lambda each=each: bench.run(tasks, collections=each).seconds for each in versions))
    compare("The role on an unchanged cluster, against release 0.2.0", *seconds, 1.3)
