from ansible_collections.nodeready.aws.plugins.module_utils._addon import dependents
from ansible_collections.nodeready.aws.plugins.module_utils._addon.spec import AddonSpec
from ansible_collections.nodeready.aws.plugins.module_utils._kube.objects import Service
from ansible_collections.nodeready.aws.plugins.module_utils._kube.records import Node, Workload

FARGATE = [Node(name, {"eks.amazonaws.com/compute-type": "fargate"}) for name in ("dns", "app")]
BY_EKS = {"managedFields": [{"manager": "eks"}]}


def test_fargate_needs_no_cni_but_its_pods_need_dns():
    assert dependents.unserved(FARGATE, Workload("DaemonSet", "kube-system", "aws-node"), []) == []
    coredns = Workload("Deployment", "kube-system", "coredns")
    services = [Service("kube-system", "kube-dns", endpoint_nodes=("dns",))]
    assert dependents.without_dns(FARGATE, coredns, services) == FARGATE[1:]


def test_a_replacement_with_no_ready_pod_replaces_nothing():
    nodes, agent = [Node("one")], Workload("DaemonSet", "kube-system", "aws-node")
    assert dependents.unserved(nodes, agent, [Workload("DaemonSet", "kube-system", "cilium", ready=0)]) == nodes


def test_associations_are_counted_as_the_whole_list_leaves_them():
    owned = [
        {"namespace": "n", "serviceAccount": name, "ownerArn": f"arn:aws:eks:r:1:addon/ci/{name}/id"} for name in "abc"
    ]
    wanted = [
        AddonSpec("a", present=False),
        AddonSpec("b", present=False, preserve=True),
        AddonSpec("c", pod_identity={}),
        AddonSpec("d", pod_identity={"new": "arn"}),
    ]
    by_hand = {"namespace": "shop", "serviceAccount": "web"}
    assert dependents.identities_left([*owned, by_hand], wanted) == ["n/b", "shop/web", "new"]


def test_only_what_eks_installed_for_the_addon_is_deleted_with_it():
    name = "volumesnapshots.snapshot.storage.k8s.io"
    assert dependents.owns_definition("snapshot-controller", {"name": name, **BY_EKS})
    assert dependents.owns_definition("x", {"name": "a.b.io", "labels": {"app.kubernetes.io/name": "x"}, **BY_EKS})
    assert not dependents.owns_definition("snapshot-controller", {"name": name})
    assert not dependents.owns_definition("adot", {"name": name, **BY_EKS})
    assert not list(dependents.deleted_objects("x", name, [{"name": "default", **BY_EKS}]))
