"""Random node group options, and what a task that states them must leave behind."""

EFFECTS = ("NO_SCHEDULE", "NO_EXECUTE", "PREFER_NO_SCHEDULE")
_OVERRIDES = [
    {
        "node_monitoring_condition": "NetworkingReady",
        "node_unhealthy_reason": reason,
        "min_repair_wait_time_mins": 10,
        "repair_action": action,
    }
    for reason, action in (("InterfaceNotUp", "Reboot"), ("IPAMDNotReady", "Replace"))
]


def random_options(rng):
    """Each mutable setting is stated or not. The few keys and values make overlaps between two draws likely."""

    def some(items):
        return rng.sample(items, rng.randint(0, len(items)))

    def pairs():
        return {key: rng.choice("xy") for key in some(["team", "myKey", "example.com/Tier"])}

    def maybe(**members):
        return {name: value for name, value in members.items() if rng.random() < 0.6}

    def amount(count, percentage):
        return rng.choice([{}, {count: rng.randint(1, 3)}, {percentage: rng.randint(10, 12)}])

    low, middle, high = sorted(rng.randint(0, 5) for size in range(3))
    taints = some([(key, effect) for key in ("gpu", "spot") for effect in EFFECTS])
    return maybe(
        scaling_config={"min_size": low, "max_size": max(1, high), **maybe(desired_size=middle)},
        labels=pairs(),
        tags=pairs(),
        taints=[{"key": key, "effect": effect, **maybe(value=rng.choice("xy"))} for key, effect in taints],
        purge_labels=rng.random() < 0.5,
        purge_tags=rng.random() < 0.5,
        purge_taints=rng.random() < 0.5,
        update_config={
            **amount("max_unavailable", "max_unavailable_percentage"),
            **maybe(update_strategy=rng.choice(["DEFAULT", "MINIMAL"])),
        },
        node_repair_config={
            "enabled": rng.random() < 0.7,
            **amount("max_unhealthy_node_threshold_count", "max_unhealthy_node_threshold_percentage"),
            **amount("max_parallel_nodes_repaired_count", "max_parallel_nodes_repaired_percentage"),
            **maybe(node_repair_config_overrides=some(_OVERRIDES)),
        },
        warm_pool_config={
            "enabled": rng.random() < 0.7,
            **maybe(
                min_size=rng.randint(0, 2),
                max_group_prepared_capacity=rng.randint(5, 6),
                pool_state=rng.choice(["STOPPED", "RUNNING"]),
                reuse_on_scale_in=rng.random() < 0.5,
            ),
        },
    )


def assert_converged(options, before, after):
    """`before` and `after` are the group in snake_case. This is the documented contract, stated without the planner."""
    for name in ("labels", "tags", "taints"):
        old, new, stated = (_keyed(side.get(name)) for side in (before, after, options))
        kept = old if name not in options or not options.get(f"purge_{name}", True) else {}
        assert new == {**kept, **stated}, name
    sizes = {**before["scaling_config"], **options.get("scaling_config", {})}
    sizes["desired_size"] = sorted(sizes.values())[1]
    assert after["scaling_config"] == sizes
    for name in ("update_config", "node_repair_config", "warm_pool_config"):
        _assert_setting(options.get(name), before.get(name) or {}, after.get(name) or {})
    assert after["version"] == options.get("version", before["version"])
    if after["version"] == before["version"]:
        assert after["release_version"] == before["release_version"]


def _keyed(value):
    if isinstance(value, list):
        return {(taint["key"], taint["effect"]): taint.get("value") or "" for taint in value}
    return value or {}


def _assert_setting(stated, old, new):
    if not stated:
        assert new == old
    elif stated.get("enabled") is False:
        assert not new.get("enabled")
    else:
        unsaid = {"update_strategy": "DEFAULT", "pool_state": "STOPPED", "min_size": 0, "reuse_on_scale_in": False}
        for name, value in stated.items():
            if isinstance(value, list):
                assert sorted(map(_items, new.get(name) or ())) == sorted(map(_items, value))
            else:
                assert {**unsaid, **new}[name] == value, name


def _items(mapping):
    return sorted(mapping.items())
