from tests.support.modules import succeeds

DEFAULT = "storageclass.kubernetes.io/is-default-class"


def storage_class(name, **annotations):
    return {
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": {"name": name, "annotations": annotations},
        "provisioner": "example.com/disks",
    }


def test_only_a_cluster_without_a_default_gets_one_and_its_own_classes_stay(cluster):
    kube, proxy = cluster.kube, cluster.fault_proxy()
    theirs = kube.create(storage_class("gp3"))
    kube.create(storage_class("fast", **{DEFAULT: "true"}))
    kept = succeeds("eks_storage_class", cluster_name="test")
    assert (kept["changed"], kept["name"]) == (False, "fast")

    kube.delete("StorageClass", "fast")
    assert succeeds("eks_storage_class", check_mode=True, cluster_name="test")["changed"]
    assert not proxy.writes

    proxy.lose_reply("storageclasses", "POST")
    made = succeeds("eks_storage_class", cluster_name="test")
    assert (made["changed"], made["name"]) == (True, "gp3-encrypted")
    assert kube.get("StorageClass", "gp3-encrypted")["parameters"] == {"type": "gp3", "encrypted": "true"}
    assert kube.get("StorageClass", "gp3") == theirs

    kube.patch(kube.path("StorageClass", "gp3-encrypted"), {"metadata": {"annotations": {DEFAULT: "false"}}})
    assert succeeds("eks_storage_class", cluster_name="test")["changed"]
    assert not succeeds("eks_storage_class", cluster_name="test")["changed"]
