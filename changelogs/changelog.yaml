---
ancestor: null
releases:
  0.1.0:
    changes:
      release_summary: The first release. The role ``nodeready.aws.eks`` and the playbook
        ``nodeready.aws.cluster`` give an EKS cluster on which the next ``helm install``
        works. The modules manage clusters, managed node groups, add-ons, access entries,
        IAM roles, storage and kubeconfigs, name the root cause when a cluster is
        not ready, and break webhook deadlocks. It is tested on a local sandbox and
        has not run on real AWS.
    fragments:
      - 0.1.0.yml
    modules:
      - description: Give an IAM principal access to an EKS cluster
        name: eks_access_entry
        namespace: ''
      - description: Install, update or remove an EKS add\-on
        name: eks_addon
        namespace: ''
      - description: Converge several EKS add\-ons at the same time
        name: eks_addons
        namespace: ''
      - description: Create, update, upgrade or delete an EKS control plane
        name: eks_cluster
        namespace: ''
      - description: Describe EKS clusters
        name: eks_cluster_info
        namespace: ''
      - description: Check that the next helm install will work, or name the root
          cause
        name: eks_cluster_ready
        namespace: ''
      - description: Make the least\-privileged IAM role for a part of an EKS cluster
        name: eks_iam_role
        namespace: ''
      - description: Write or return a kubeconfig that needs no aws binary
        name: eks_kubeconfig
        namespace: ''
      - description: Manage an EKS managed node group, and wait until its nodes are
          Ready
        name: eks_nodegroup
        namespace: ''
      - description: Describe EKS managed node groups, with their health
        name: eks_nodegroup_info
        namespace: ''
      - description: Manage several EKS managed node groups at the same time
        name: eks_nodegroups
        namespace: ''
      - description: Check the variables of the role nodeready.aws.eks and plan its
          steps
        name: eks_plan
        namespace: ''
      - description: Give an EKS cluster an encrypted gp3 default StorageClass
        name: eks_storage_class
        namespace: ''
      - description: Get a cluster out of an admission webhook deadlock
        name: eks_webhook_unblock
        namespace: ''
    objects:
      role:
        - description: An EKS cluster on which the next helm install works
          name: eks
          namespace: null
    release_date: '2026-12-25'
  0.2.0:
    changes:
      bugfixes:
        - All modules - a module lifts its cordons and makes no further write once
          its playbook is interrupted or killed.
        - All modules - a read that lags behind a new cluster or update no longer
          fails the task.
        - All modules - progress lines no longer corrupt a JSON callback. Upgrade
          note - with a stdout callback that is not known to print for people, set
          ``nodeready_progress`` to get them on stderr.
        - eks role - ``eks_kubeconfig`` given as the text ``false`` writes no kubeconfig.
          It wrote a file of that name.
        - eks role - a cluster that is adopted through ``eks_tags`` keeps the guard
          against deletion. Upgrade note - tearing it down needs ``eks_confirm_delete``.
        - eks role - a null variable is undefined. Upgrade note - to write no kubeconfig,
          set ``eks_kubeconfig`` to an empty string.
        - eks role - an upgrade is rehearsed first, and stops on a removed API in
          a helm release, a kubelet or add-on that cannot follow, a full subnet, or
          a webhook that would deadlock. Upgrade note - each has a code that ``eks_ignore``
          takes.
        - eks role - an upgrade starts only after a green gate and the node groups'
          checks, and every gate takes the same options. Upgrade note - accept a known
          fault with ``eks_ignore``.
        - eks_access_entry - fail on an entry that is older than its principal, which
          lets nobody in. When you upgrade, delete such an entry and make it again,
          or put ``access_entry_stale`` in ``ignore``.
        - eks_access_entry - refuse a change that takes access from the caller or
          from nodes. When you upgrade, a playbook that does so on purpose needs ``caller_access_lost``
          or ``node_access_lost`` in ``ignore``.
        - eks_addon - a DEGRADED status no longer fails an add-on whose pods are Ready.
          Upgrade note - where its pods cannot be read, DEGRADED now fails after 20
          minutes, and not after two.
        - eks_addon - an association that a deleted add-on left behind no longer blocks
          its reinstall.
        - eks_addon, eks_addons - ``configuration`` given as text is read as Kubernetes
          reads YAML. Upgrade note - an unquoted ``y`` or ``n`` is now a boolean,
          and ``12:30`` is text. Quote such values.
        - eks_addon, eks_addons - check mode checks names and versions when the cluster
          does not exist yet. When you upgrade, it fails on those that a real run
          would refuse.
        - eks_addon, eks_addons - installing a failed add-on anew no longer fails
          on its own Pod Identity association.
        - eks_addon, eks_addons - refuse to remove an add-on that nodes, volumes or
          custom resources rely on. When you upgrade, a playbook that does so on purpose
          needs ``preserve``, or ``addon_in_use`` or ``addon_deletes_objects`` in
          ``ignore``.
        - eks_cluster - ``purge_tags`` no longer fails when the old and new tags together
          are more than 50.
        - eks_cluster - refuse to cut off the principals in aws-auth, to terminate
          Auto Mode nodes that run pods, or to lock Ready nodes out of the endpoint.
          Upgrade note - to go ahead, ignore ``access_entry_missing``, ``auto_mode_nodes_in_use``
          or ``endpoint_locks_out_nodes``.
        - eks_cluster, eks_addon, eks_addons, eks_access_entry, eks_iam_role - a read
          that lags behind a create no longer fails the task, and a write whose reply
          was lost is looked for before it is sent again.
        - eks_cluster_ready - ``unknown_kind`` is an error, except for a hook. Upgrade
          note - render with ``--include-crds``, or ignore the code.
        - eks_cluster_ready - ``verified`` is false for a chart that touches a limit
          of the checks. Upgrade note - a playbook that asserts ``verified`` may now
          fail. Use ``require_verified``, and ignore the warning that you accept.
        - eks_cluster_ready - a chart that holds the load balancer controller, Karpenter
          or Cluster Autoscaler is no longer ``verified`` while its service account
          has no AWS identity. Upgrade note - if the controller uses the node's role,
          ignore ``controller_without_identity``.
        - eks_cluster_ready - a dead node is one root finding, which explains the
          pods on it.
        - eks_cluster_ready - a pod that no node of Cluster Autoscaler, Karpenter
          or Auto Mode could hold is ``unschedulable``. Upgrade note - such a task
          passed before, unverified. Without ``ec2:DescribeInstanceTypes`` it still
          does.
        - eks_cluster_ready - a throttled call that only explains no longer fails
          the gate.
        - eks_cluster_ready - it is red where helm is sure to fail on a missing Secret,
          a stuck StatefulSet pod, a volume that the old pod holds, a removed API
          in the chart or in helm's record, a record over 1 MiB, or a kind that the
          caller may not write. Upgrade note - such a task passed before. Each has
          a code that ``ignore`` takes.
        - eks_cluster_ready - masking a chart's Secrets no longer hides the API server's
          own words.
        - eks_cluster_ready - running out of ``wait_timeout`` while the chart is judged
          fails the task, and no longer passes it.
        - eks_cluster_ready - without manifests, fail with ``no_pod_slots`` when every
          pod slot is taken. When you upgrade, a playbook that adds nodes only after
          the gate needs that code in ``ignore``.
        - eks_cluster_ready - without manifests, fail with ``release_pod_stuck`` when
          a StatefulSet of ``release_name`` has a pod that is not Ready. Helm's record
          and annotations, and not labels, say which pods are the release's. When
          you upgrade, ``pinned_to_missing_node`` can so turn from a warning into
          an error.
        - eks_cluster_ready - without manifests, warn and return ``verified=false``
          when the default StorageClass's driver is absent or down. When you upgrade,
          apply ``docs/permissions/gate-clusterrole.yml`` again. Without ``list``
          on StorageClasses, CSIDrivers and CSINodes the check is skipped, and ``verified``
          is false.
        - eks_cluster_ready, eks_nodegroup, eks_nodegroups - a crash loop ends the
          wait after about a minute, also while the kubelet's back-off is short. The
          message gives the restarts and the last exit code.
        - eks_cluster_ready, eks_webhook_unblock - a kubeconfig is read as helm reads
          it, so a bare ``=`` and JSON with tabs work. Upgrade note - where a user
          has both ``token`` and ``tokenFile``, the file now wins.
        - eks_cluster_ready, eks_webhook_unblock - a kubeconfig that helm refuses
          is refused, such as one whose exec plugin has the apiVersion ``v1alpha1``,
          and credentials are chosen in helm's order. Upgrade note - such a kubeconfig
          passed the gate before. The message names the field to correct.
        - eks_cluster_ready, eks_webhook_unblock - an OIDC refresh token that the
          provider replaces is stored, so helm can still log in.
        - eks_cluster_ready, eks_webhook_unblock - an exec plugin that hangs is stopped
          at ``wait_timeout``, or after 60 seconds. Upgrade note - finish a login
          that needs a browser before the task.
        - eks_iam_role - Auto Mode's instance profile no longer keeps its role from
          being deleted.
        - eks_iam_role - a missing extra policy no longer leaves a half-made role.
          Upgrade note - check mode also refuses a policy or boundary that an earlier
          task only planned; ignore ``policy_missing`` there.
        - eks_iam_role - a role in an instance profile of something else now stays
          with a warning, and one that its own cluster still uses fails the task.
          Upgrade note - read ``changed`` to learn whether a role was deleted, and
          wait for a cluster's deletion before deleting its roles.
        - eks_iam_role - keep a role that another cluster uses, in any region, with
          a warning. It used to be deleted. Upgrade note - allow ``eks:ListClusters``
          and the other optional actions in docs/reference/permissions.md, or the check is skipped.
          Ignore ``role_in_use`` to delete the role anyway.
        - eks_kubeconfig - a ``path`` that lists several files is refused. It made
          a folder whose name ended in a colon. Upgrade note - name one file. If a
          colon is part of a new file's or folder's name, create that first.
        - eks_kubeconfig - another tool's cluster entry under the same ARN is left
          alone, and ``state=absent`` gives back a context that was taken over. Upgrade
          note - where that cluster entry differs from EKS's answer, the task writes
          its own, named ``nodeready.aws/`` and the ARN.
        - eks_kubeconfig - check mode fails where the file cannot be written, also
          before the cluster exists. Upgrade note - a check that passed, and whose
          real run failed, now fails too.
        - eks_kubeconfig - names such as ``"012345678901"``, ``"1e3"`` and ``"y"``
          keep their quotes. Without them, helm could not read the file. Upgrade note
          - a re-run repairs the names that the task gives. In other entries, put
          the quotes back yourself.
        - eks_nodegroup - a new group waits for an update of its cluster. One that
          fails on the account's new service-linked role is deleted and created again.
        - eks_nodegroup, eks_cluster_ready - launch failures that may pass, a webhook
          that times out and a Spot drain are waited for. Upgrade note - no capacity
          now fails at ``wait_timeout``, and a dropped webhook port after 60 seconds.
        - eks_nodegroup, eks_nodegroups - a ``NO_EXECUTE`` taint or a drain is refused
          where it would lose a pod, its data or a Job. Upgrade note - ignore the
          code that is reported.
        - eks_nodegroup, eks_nodegroups - a drain or a roll fails when a workload
          is less Ready than before, and a drain keeps the old group. Upgrade note
          - ``drain.timeout`` now has to cover the pods' start-up. To accept a workload,
          ignore ``workload_not_ready``.
        - eks_nodegroups - ``purge`` checks and drains a group as ``replaces`` does,
          unless the list is empty. Upgrade note - to delete as before, ignore the
          codes that it reports, or give the group ``state=absent``.
        - eks_nodegroups - a group with nodes and ``state=absent`` is deleted after
          the other groups, and stays if one of them has failed. Upgrade note - to
          delete it regardless, use a task of its own.
      major_changes:
        - eks role - ``eks_tags`` now also go onto node groups, add-ons and access
          entries, and onto the instances of new groups. The first run adds the tags
          to what exists, and replaces no node.
        - eks role - a new node group in one of the role's own clusters gets a launch
          template with encrypted gp3 disks and IMDSv2. Existing groups stay as they
          are. A caller who may not make templates gets a group as before, and a warning.
        - eks role - with no ``eks_subnets``, a cluster that does not exist is now
          made in a network of its own, where the role used to fail. A playbook that
          must never create a cluster can set ``eks_subnets`` to ``[]``, which still
          fails.
      minor_changes:
        - All modules - ``retries`` in ``aws_config`` is ignored with a warning, as
          it could send a write twice.
        - All modules - a local task runs in the controller's worker, which is much
          faster. Set ``nodeready_run_as_module`` or ``NODEREADY_RUN_AS_MODULE`` to
          run it as a module, as before.
        - All modules - before ansible-core 2.19, the cause of a failure is printed
          line by line. From 2.19 on, ``no_log`` hides it.
        - All modules - the variable ``nodeready_progress`` and ``NODEREADY_PROGRESS``
          switch progress lines on or off.
        - All modules - warn of an unknown code in ``ignore``, and take a null option
          as omitted.
        - 'All modules, eks role - options take short forms, such as ``ignore: cni_missing``,
          ``addons: [metrics-server]``, the taint ``gpu=true:NoSchedule``, a list
          with spaces, a choice in any case and a timeout of ``10m``.'
        - All modules, eks role - refuse at once over 500 node groups, 200 add-ons
          or 5,000 access entries, a kubeconfig over 16 MiB, manifests over 64 MiB,
          and an option nested over 200 deep.
        - IAM policies for the role and the modules are in ``docs/permissions``.
        - Progress lines give the fault that is being waited out.
        - The new filter ``from_eksctl`` turns an eksctl ClusterConfig into the variables
          of the role.
        - The new module ``eks_doctor`` and the playbook ``nodeready.aws.doctor``
          say what is wrong in a cluster, and rehearse an upgrade. The inventory plugin
          ``nodeready.aws.eks`` finds the clusters of several regions.
        - The new module ``eks_fargate_profile`` manages a Fargate profile.
        - The new module ``eks_vpc`` makes a network for EKS, and ``eks_orphans``
          lists or deletes what a cluster leaves behind.
        - The new modules ``eks_pod_identity``, ``eks_pod_identities`` and ``eks_oidc_provider``
          give pods their AWS rights.
        - The new modules ``eks_release`` and ``eks_releases``, and the role's ``eks_releases``,
          install helm releases behind the gate, and stop helm with the cause when
          a pod, hook or claim fails.
        - The preflight finds a Free-plan account, VPC DNS that is off, Block Public
          Access, a NAT gateway in a private subnet, a missing ``eks-auth`` endpoint,
          zones that EKS refuses, blocking insights, a group that EKS will not roll,
          and Capabilities before a teardown. Each is skipped by name if its reads
          are denied.
        - eks role - add ``eks_adopt``, which gives an existing cluster the role's
          defaults and keeps the guard against deletion.
        - eks role - add ``eks_eksctl_config``, ``eks_nodegroup_defaults``, ``eks_node_policies``,
          ``eks_node_subnets``, ``eks_pod_identities``, ``eks_oidc_provider``, ``eks_fargate_profiles``,
          and ``iam`` for a node group.
        - eks role - add ``eks_ip_family``, ``eks_support_type``, ``eks_log_retention_days``,
          ``eks_creator_admin``, ``eks_zonal_shift`` and ``eks_control_plane_tier``.
        - eks role - add ``eks_purge_addons``, ``eks_purge_access_entries`` and ``eks_purge_pod_identities``.
          Without them, the role names what exists and is not listed.
        - eks role - add ``eks_require_verified`` and ``eks_helm_version``, for the
          last gate.
        - eks role - add ``eks_vpc``, ``eks_subnet_tags`` and ``eks_orphans``.
        - eks role - each step has an Ansible tag, and the role ends with the version,
          the nodes, the kubeconfig and the verdict.
        - eks role - one preflight checks every step before the first write, and reports
          all faults together. ``--check`` ends with a list of what would change.
        - eks role - one run can add access entries and then switch to authentication
          mode ``API``.
        - eks role - warn of a misspelt ``eks_`` variable, and of a teardown that
          finds no cluster.
        - eks_access_entry - refuse a missing principal, a ``system:`` group and a
          reserved username before the first write, and warn when the last administrator's
          entry goes.
        - eks_addon, eks_addons - a wait diagnoses the add-on's pods, and restarts
          those that crash because they were admitted before their Pod Identity association
          applied.
        - eks_addon, eks_addons - check IAM roles, Pod Identity associations and configuration
          keys before the first write, and report all faulty add-ons together.
        - eks_addon, eks_addons - suggest the nearest name for a mistyped add-on.
          With ``state=absent`` this is a warning.
        - eks_addon, eks_addons - warn when an update drops configuration keys or
          a pod identity, and when ``OVERWRITE`` meets edits made in the cluster.
        - eks_addon, eks_addons, eks_access_entry - add the option ``ignore`` and
          the return value ``findings``. A check whose reads are denied is skipped
          with a warning, so no new permission is required.
        - eks_addons - a failure returns each add-on's result too.
        - eks_cluster - ``state=absent`` warns of a log group that stays. Without
          ``logs:DescribeLogGroups`` it says that it could not look.
        - eks_cluster - add ``force`` and ``allow_rollback``. eks_nodegroup - add
          ``allow_rollback``. The role - add ``eks_force_upgrade``.
        - eks_cluster - add ``support_type``, ``log_retention_days``, ``delete_log_group``,
          ``creator_admin``, ``zonal_shift`` and ``control_plane_tier``.
        - eks_cluster - check the subnets of an IPv6 cluster before creating it.
        - eks_cluster - check the version, the IAM roles, the KMS key and the node
          groups' versions before the first write, in check mode too. A check that
          the caller may not make is skipped with a warning.
        - eks_cluster - warn when the public endpoint is turned off, and when ranges
          that nodes may depend on are narrowed.
        - eks_cluster and the role - warn of a version out of standard support, and
          of the cluster's health issues. The gate warns of the latter too.
        - eks_cluster, eks_iam_role - add the option ``ignore``, which accepts a finding
          by its code, and return ``findings``.
        - eks_cluster, eks_iam_role - refuse tags that break AWS's rules before any
          write.
        - eks_cluster, eks_iam_role - when ``state=absent`` finds nothing, ``msg``
          says what was looked for.
        - eks_cluster_ready - a caller that may install in the namespace but may not
          list nodes gets a verdict on what it can see, with ``verified=false`` and
          the warning ``access_limited``. When you upgrade, set ``require_verified``
          if such a caller should still fail.
        - eks_cluster_ready - a remedy that involves deleting something gives the
          way that loses nothing first, and says what the deletion takes with it.
        - eks_cluster_ready - add ``check_images``. With ``release_name`` and no manifests,
          a failed revision is explained.
        - eks_cluster_ready - add ``reports``, the return value ``suggested_nodegroups``,
          and ``check`` in each finding.
        - eks_cluster_ready - add ``require_verified`` and ``helm_version``.
        - eks_cluster_ready - an unverified result names each thing that went unchecked,
          in ``msg`` and in a warning.
        - eks_cluster_ready - name the webhooks that together use up the time of a
          write, as ``webhook_slow_chain``, after the first timeout. When you upgrade,
          an ``ignore`` of ``api_unavailable`` no longer covers that.
        - eks_cluster_ready - objects of a chart that fail for one reason are one
          finding, whose message names the others. ``ignore`` still takes each by
          its own name.
        - eks_cluster_ready - with ``manifests``, the new checks ``pods`` and ``load_balancers``
          cover the Secrets and ConfigMaps that pods need, old pods that an upgrade
          does not replace, LoadBalancer Services and Ingress classes. What the caller
          may not read for them is skipped by name.
        - eks_cluster_ready, eks_nodegroup, eks_nodegroups - name an access entry
          that is older than its principal, as ``access_entry_stale``. That needs
          ``eks:DescribeAccessEntry`` and ``iam:GetRole`` or ``iam:GetUser``, and
          is skipped without them.
        - eks_cluster_ready, eks_nodegroup, eks_nodegroups - say when ``aws-auth``
          lists the node role with its path, leaves out ``system:nodes``, or is not
          valid YAML.
        - eks_cluster_ready, eks_webhook_unblock - ``kubeconfig`` takes a list of
          files as in ``$KUBECONFIG``, and merges them as helm does.
        - eks_cluster_ready, eks_webhook_unblock - a kubeconfig may use ``as-groups``,
          ``as-uid``, ``as-user-extra``, ``provideClusterInfo`` and, with PySocks,
          a ``socks5`` proxy.
        - eks_cluster_ready, eks_webhook_unblock - the Python library ``kubernetes``
          is no longer needed.
        - eks_iam_role - add the purpose ``fargate``, inline policies, and a role
          for one node group.
        - eks_nodegroup, eks_nodegroups - ``replaces`` shows its diff against the
          old group, and warns of what is lost.
        - eks_nodegroup, eks_nodegroups - add ``root_volume``, ``metadata_options``,
          ``instance_tags``, ``security_groups``, ``kubelet``, ``user_data`` and ``image_id``,
          with which a group owns a launch template.
        - eks_nodegroup, eks_nodegroups - add ``zones``, and ``on_immutable_change``
          for a blue/green replacement under the same name.
        - eks_nodegroups - add ``template_defaults``.
        - eks_nodegroups - work on 32 groups at a time. EKS still gets the first write
          of every group at once.
        - eks_storage_class - add ``volume_tags``.
        - eks_storage_class - return ``changes``.
      release_summary: From an empty account to production with a name as the only
        input, helm releases that gate themselves, and a doctor for running clusters.
        Playbooks for 0.1.0 keep working. Where a wrong result was corrected, the
        entry has an upgrade note. It is tested on a local sandbox and has not run
        on real AWS.
      security_fixes:
        - All modules - credentials are masked in every message, and the text of an
          unexpected exception is left out.
        - eks_cluster_ready, eks_webhook_unblock - a ``kubeconfig`` given as base64
          or on one line is refused without being printed.
        - eks_cluster_ready, eks_webhook_unblock - a ``tokenFile`` that ends in a
          newline works. Its token was printed in the error.
        - eks_cluster_ready, eks_webhook_unblock - the output of a failed exec plugin
          is no longer quoted. Run ``helm list`` with the kubeconfig to see it.
        - eks_kubeconfig - a kubeconfig's content given as ``path`` is refused without
          being printed.
    fragments:
      - addons-access.yml
      - cluster-iam.yml
      - cluster-options.yml
      - doctor.yml
      - eksctl.yml
      - first-run.yml
      - gate-health.yml
      - identities.yml
      - inputs.yml
      - kubeconfig.yml
      - launch-templates.yml
      - network.yml
      - releases.yml
      - role-nodegroups.yml
      - role-production.yml
      - verified.yml
      - worker.yml
    modules:
      - description: Say what is wrong in a cluster now, and what an upgrade would
          break
        name: eks_doctor
        namespace: ''
      - description: Choose the pods of an EKS cluster that run on Fargate
        name: eks_fargate_profile
        namespace: ''
      - description: Register an EKS cluster's OIDC issuer in IAM, for IRSA
        name: eks_oidc_provider
        namespace: ''
      - description: List or delete what an EKS cluster leaves in the account
        name: eks_orphans
        namespace: ''
      - description: Converge the AWS rights of several service accounts at the same
          time
        name: eks_pod_identities
        namespace: ''
      - description: Give a service account of an EKS cluster its AWS rights
        name: eks_pod_identity
        namespace: ''
      - description: Install a helm release behind the gate, and explain why it fails
        name: eks_release
        namespace: ''
      - description: Install several helm releases side by side, each after those
          that it needs
        name: eks_releases
        namespace: ''
      - description: Make a network that is fit for EKS, as one unit
        name: eks_vpc
        namespace: ''
    plugins:
      filter:
        - description: Turn an eksctl ClusterConfig into the variables of the role
          name: from_eksctl
          namespace: null
      inventory:
        - description: EKS clusters as hosts, across regions
          name: eks
          namespace: null
    release_date: '2026-12-29'
  0.3.0:
    changes:
      breaking_changes:
        - All modules - ``cluster_name`` with a ``kubeconfig`` for another cluster is
          refused. **To port:** Give only one of the two.
        - All modules - a blank ``region``, ``cluster_name``, ``context`` or ``eks_region``
          is refused. **To port:** Leave it out to use the environment's.
        - All modules - a blank never removes anything. It counts as left out, or is refused
          where that would remove or redirect something. So is a blank or null entry of
          most lists. **To port:** Write ``[]`` or ``{}`` to empty an option, ``user_data=none``
          to remove user data, and ``default(omit)`` for a value that may be unset.
        - All modules - ``true`` or ``false`` is refused for a number. **To port:** Give
          a number, or ``default(omit)``.
        - All modules - the IAM policies have new actions, among them ``eks:ListClusters``,
          ``ec2:DescribeSnapshots`` and ``ec2:GetEbsDefaultKmsKeyId``. **To port:** Apply
          the files of ``docs/permissions`` again.
        - All modules - the headings of a diff begin with the cluster's name. **To port:**
          If a program reads them, match their end.
        - eks inventory - where two accounts have a cluster of one name in one region,
          each host is ``NAME.REGION.ACCOUNT``. **To port:** Change any ``--limit`` or
          ``host_vars`` that names such a host.
        - eks role - ``eks_node_subnets`` is refused for a new cluster that has no subnets
          of its own. **To port:** Set ``eks_subnets`` too.
        - eks role - ``eks_profile`` and ``eks_account`` choose the credentials and the
          account. **To port:** Rename your own variables of those names.
        - eks role - the role writes its plan to ``eks_reports``, which only the doctor
          used to read. **To port:** Give the doctor its own files with ``-e``.
        - eks role - a listed controller chart gets its identity's ``helm_values`` beneath
          its own. **To port:** Expect one new revision, which ``--check --diff`` shows.
        - eks role - a new cluster is refused where only the environment has chosen the
          region or account, and a namesake exists elsewhere. **To port:** Set ``eks_region``
          and ``eks_account``, or ignore ``cluster_elsewhere``.
        - eks role - a variable whose name is close to one of the role's stops the run.
          The doctor's playbook does the same. **To port:** Rename your variable, or put
          ``variable_misspelt`` in ``eks_ignore``.
        - eks role - new groups get the hop limit 1 on Bottlerocket and Windows too, and
          2 with ``iam``. **To port:** If pods need the node's role, set ``http_put_response_hop_limit``
          in ``metadata_options``.
        - eks role - the EBS driver of a new cluster reaches only what is tagged for that
          cluster. **To port:** Tag other volumes, snapshots and self-managed nodes with
          ``ebs.csi.aws.com/cluster-name``.
        - eks role - with ``eks_orphans=fail``, instances that would run on stop the teardown
          too. **To port:** Remove them first.
        - eks role - with an eksctl file, a new network and new groups get eksctl's range,
          disk size and hop limit. **To port:** To keep the role's, set ``eks_defaults_of=role``.
        - eks role - with an eksctl file, a new group without ``privateNetworking`` gets
          public subnets, as in eksctl. **To port:** To keep new nodes private, set ``privateNetworking``
          to ``true``.
        - eks role - with an eksctl file, the role's own cluster gets metrics-server and
          its IAM role AmazonEKSVPCResourceController, and GPU groups get a device plugin.
          **To port:** To do without, set ``eks_metrics_server=false``, ``eks_cluster_policies=[]``
          or ``eks_device_plugins=false``.
        - eks role - with an eksctl file, a service account in another's cluster keeps the
          IAM role that it has. **To port:** To move it to one that the role makes, set
          ``eks_adopt=true``.
        - eks_access_entry - removing the last administrator is refused, where it used
          to warn. **To port:** Ignore ``last_admin_removed``.
        - eks_addon, eks_addons - dropping settings or an identity, and overwriting edits,
          are refused, where they used to warn. **To port:** Ignore ``addon_settings_dropped``,
          ``addon_identity_dropped`` or ``addon_overwrites_edits``.
        - eks_cluster - a shorter ``log_retention_days`` is refused where it would delete
          events. **To port:** Ignore ``log_events_expire``.
        - eks_cluster, eks role - without a version, a new cluster gets one in standard
          support. **To port:** State the version to get an older one.
        - eks_doctor - ``healthy`` is false while something is unseen, in doubt or too
          young to judge, although the task does not fail. **To port:** Test ``failed``
          for the old meaning. To see a whole cluster, give the caller the new ``doctor-policy.json``
          and the right to read every kind.
        - eks_doctor - a cluster whose groups are all at zero fails with ``no_nodes``.
          **To port:** Stop it with ``eks_state=stopped``, or ignore that code.
        - eks_doctor - it also fails for a broken IAM identity, a broken way from a load
          balancer to its pods, a stuck deletion, a custom resource that is not Ready,
          a deleted object of a release, an autoscaler without metrics, and a CronJob
          whose last Job failed. **To port:** Ignore the code of each that you accept.
        - eks_fargate_profile - stranding pods, or restarting them all at once, is refused,
          where it used to warn. **To port:** Ignore ``fargate_pods_stranded`` or ``fargate_pods_restart``.
        - eks_nodegroup, eks_nodegroups - a new group beyond the vCPU quota, or in a zone
          without its type, is refused. **To port:** Ignore ``vcpu_quota`` or ``instance_type_not_offered``.
        - eks_nodegroup, eks_nodegroups - a roll, a smaller size, a replacement or a deletion
          is refused where it used to warn. **To port:** Ignore the code that it names,
          one of ``bare_pod``, ``job_would_fail``, ``pinned_to_leaving_node``, ``disruption_blocked``,
          ``pods_do_not_fit``, ``webhook_deadlock_risk``, ``node_role_shared`` and ``settings_lost``.
          The role's teardown needs none of them.
        - eks_nodegroup, eks_nodegroups - a roll or a replacement is refused where a volume's
          zone may get no node. So is a replacement whose old Auto Scaling group is attached
          to a load balancer, or where a spread would keep pods off the new nodes. **To
          port:** Ignore ``volume_zone_at_risk``, ``settings_lost`` or ``spread_blocks_drain``.
        - eks_nodegroup, eks_nodegroups - a drain starts a Deployment's new pod before
          it evicts the old one, and waits for load balancers. **To port:** Grant ``patch``
          on pods, ``list`` on deployments, services, persistentvolumeclaims and resourcequotas,
          and the new actions of ``nodegroups-policy.json``. Without them it evicts first,
          and says so.
        - eks_nodegroup, eks_nodegroups - stated tags, labels and taints also become tags
          of the Auto Scaling group, so the first run reports a change. **To port:** Allow
          ``autoscaling:CreateOrUpdateTags`` and ``autoscaling:DeleteTags``, or it warns
          and goes on. ``propagate_tags=false`` leaves a live group's as they are.
        - eks_nodegroups - the option ``assume`` is gone. Check mode warns of a cluster
          or a role that an earlier task would have made. **To port:** Leave it out.
        - eks_orphans - only the cluster's own VPC is searched. **To port:** Once the
          cluster has gone, give ``vpc_id`` unless ``state=marked`` ran before, or ignore
          ``vpc_unknown``.
        - eks_plan - it reads the role's variables, in place of an option for each, and
          returns only what the role reads. **To port:** Set the variables, or run the
          role with ``--check``.
        - eks_pod_identity - ``helm_values`` has the keys that each chart reads, under
          ``rbac`` for ``cluster_autoscaler`` and ``controller`` for the storage drivers.
          **To port:** Pass it on whole.
        - eks_pod_identity - a blank ``preset``, ``policies``, ``inline_policy``, ``role_arn``,
          ``role_name`` or ``target_role_arn`` is refused. **To port:** Use ``default(omit)``.
        - eks_pod_identity - the preset ``karpenter`` adds ``karpenter.sh/discovery``
          to the cluster's private subnets and security group, unless you have tagged
          your own. **To port:** Give the caller the new policy, or that step is skipped
          with a warning.
        - eks_pod_identity, eks_oidc_provider - taking the AWS rights of running pods
          is refused, where it used to warn. **To port:** Ignore ``identity_in_use`` or
          ``oidc_provider_in_use``.
        - eks_release, eks_releases - the definitions in a chart's ``crds/`` are upgraded.
          An upgrade is refused if it would lose a stored version or a field in use, or
          put an older definition over another's. **To port:** Set ``crds=skip`` where
          something else looks after them.
        - eks_release, eks_releases - what someone has changed or deleted in a release
          is repaired. **To port:** Run with ``--check --diff`` first. To keep an edit,
          set ``drift=warn``, or ignore ``release_drifted`` for that object.
        - eks_release, eks_releases - a new container with no readiness probe must stay
          up for 10 seconds. **To port:** Set ``settle=0`` to return at once.
        - eks_release, eks_releases - an upgrade, uninstall or undo is refused if it would
          delete a volume, or take the objects of others with a Namespace or a definition.
          **To port:** Ignore ``volume_deleted`` or ``uninstall_deletes_objects``.
        - eks_release, eks_releases - under Helm 4, a chart with a StatefulSet, a ReplicaSet
          or a Pod also waits for its load balancers' addresses, as under Helm 3. **To
          port:** Raise ``wait_timeout`` if those are slow.
        - eks_vpc - releasing a public address is refused, where it used to warn. **To
          port:** Ignore ``address_released``.
      bugfixes:
        - A release whose helm is stopped just after it has recorded success is marked
          as failed.
        - A kubeconfig whose OIDC token is refreshed is rewritten under its lock, and
          in one step.
        - Under ansible-runner, the doctor's playbook finds relative paths, and progress
          stays out of a JSON stdout callback.
        - A pending uninstall counts as stuck by when it began, not by when its revision
          was made.
        - A task that Ansible's ``timeout`` keyword ends lifts its cordons first.
        - A trust policy whose condition names another issuer's claim no longer counts
          as admitting the service account.
        - A trust policy with ``NotAction``, or for any AWS principal, is read alike for
          clusters, groups and identities.
        - All modules - a preflight check whose service keeps failing is skipped after
          8 seconds.
        - All modules - on macOS, tasks run as modules, since a proxy look-up killed the
          worker.
        - eks inventory - the cache of one account no longer answers for another.
        - eks role - ``--check`` works with ``--tags eks_gate`` and ``--tags eks_releases``.
        - eks role - an adopted cluster that has only self-managed nodes never gets the
          default group.
        - eks role - an unquoted date in ``eks_releases`` no longer fails the role.
        - eks role - the last lines name each group that stays behind the control plane,
          as under a pinned release.
        - eks_cluster - a new IPv6 cluster keeps ``::/0`` in ``public_access_cidrs``.
        - eks_cluster_ready - hybrid nodes that are offline no longer refuse every install.
        - eks_doctor - a node that is being taken away, a batch pod with a completed container
          and a conversion webhook that is never called are no errors.
        - eks_nodegroup - a launch template that another cluster's group uses is kept.
        - eks_nodegroup, eks_nodegroups - a ``release_version`` that AWS would refuse
          fails in check mode too.
        - eks_nodegroup, eks_nodegroups - a group that succeeds another on the same launch
          template keeps its instance types.
        - eks_nodegroup, eks_nodegroups - the cordons of a killed replacement are lifted
          by a task that keeps the group.
        - eks_orphans - what Auto Mode has made is found.
        - eks_release - ``atomic`` leaves what the run did not make, and a failed rollback
          is never left pending.
        - eks_release - ``chart_repo_url`` uses the login of ``helm repo add``, an object
          that another release has taken over is not deleted, and a refusal that comes
          from a live object says so.
        - eks_release - ``crash_limit`` holds for StatefulSets under Helm 4.1.1 and later.
        - eks_release - ``create_namespace`` leaves a namespace that exists as it is.
        - eks_release - a pull secret on the chart's own service account counts on a first
          install, and a registry's redirect to another host is followed.
        - eks_release - an install is no longer stopped while another part of it starts
          or ends, for crashes of earlier runs, or for an obstacle that has passed.
        - eks_release - files that ``.helmignore`` names do not count, and a values file's
          last line is read as helm reads it. A release that either affects is upgraded
          once.
        - eks_release - values that helm's record cannot hold are red before helm runs.
        - eks_vpc - EC2's lags and the interfaces that EKS leaves are waited out.
      minor_changes:
        - eks_cluster - a rollback warns of the add-ons that do not suit the older Kubernetes.
        - All modules - a failure that ends the play is shown as its message, line by
          line. ``-v`` shows the whole result.
        - All modules - every finding has ``check``, and an error of one entry of a list
          starts with its name.
        - All modules - playbooks start faster, as compiled code is kept under ``ANSIBLE_HOME``.
        - All modules - the option ``account`` refuses credentials of any other account,
          and the first line names the target.
        - The manual is sorted into ``docs/guides``, ``docs/reference`` and ``docs/maintainers``,
          and ``make docs`` builds it as a site. The files of ``docs/permissions`` keep
          their paths.
        - eks inventory - hosts have ``eks_account``, and are in the group ``account_ACCOUNT``.
        - eks role - ``docs/permissions/one-cluster-policy.json`` keeps a caller from
          other clusters.
        - eks role - ``eks_state=stopped`` takes every managed group to zero, and ``present``
          brings them back. A single group has ``state=stopped``.
        - eks role - a teardown ends with all that stays and is billed.
        - eks role - add ``eks_release_defaults``, ``eks_purge_releases`` and ``eks_reports``.
          Releases may use the role's results, and ``--check --diff`` shows their changes
          beside those of the cluster.
        - eks role - an eksctl file's network settings are no obstacle on a cluster in
          another network.
        - eks role - add ``eks_create_encryption_key``, ``eks_delete_encryption_key``, ``eks_security_group_rules``,
          ``eks_purge_security_group_rules``, ``eks_device_plugins``, ``eks_metrics_server``,
          ``eks_cluster_policies``, and a group's ``if_new``.
        - eks role - creation and teardown are faster, as the control plane no longer
          waits for the NAT gateways, nor they for it.
        - eks role - errors name a variable as it was typed, and ``ansible-doc`` shows
          its type, choices and default.
        - eks role - the default group gets no more zones than nodes, so that no volume
          is left in a zone without one.
        - eks_addon, eks_addons - ``version`` may leave out the build.
        - eks_doctor - a crash comes with its masked log, and ``too_young`` is returned.
        - eks_doctor - it says how old each group's image is, and knows a stopped cluster.
        - eks_export, and the playbook ``export`` - write any live cluster as variables
          of the role.
        - eks_iam_role - ``own_volumes_only`` keeps the EBS driver to its cluster. The
          driver may also use the account's default EBS key.
        - eks_nodegroup, eks_nodegroups - ``release_version=latest`` follows AWS's newest
          image, and ``roll=blue_green`` takes versions, images and templates through
          the drain.
        - eks_nodegroup, eks_nodegroups - add ``placement_group``, ``efa`` and ``subnet_type``.
        - eks_nodegroup, eks_nodegroups - add ``propagate_tags``.
        - eks_release - a timeout names the custom resources, load balancers and finalizers
          that it waited for.
        - eks_release - an image whose user or missing command rules out its container
          is refused before the install.
        - eks_release, eks_doctor - a missing command, a probe that kills and a pod that
          the kubelet rejects are named, each with its own remedy.
        - eks_release, eks_releases - ``objects`` makes plain manifests a release, and
          the options of ``kubernetes.core.helm`` are taken.
        - eks_releases - a release waits by itself for another's namespace, definitions
          and fail-closed webhooks. ``list_name`` and ``purge`` name and remove what has
          left a list.
        - eks_vpc - add ``nat=public_nodes``.
        - The doctor takes less CPU time on a fleet, and its playbook takes a kubeconfig's
          text in ``eks_kubeconfig``.
        - eks_vpc - ``wait=false`` returns once the subnets exist.
        - from_eksctl - ``propagateASGTags``, ``placement``, ``efaEnabled``, ``instanceSelector``,
          Ubuntu without ``ami``, public nodes without NAT, ``appMesh``, taints as a
          mapping, names in any letter case and ``privateCluster`` in a given VPC convert.
          So do ``nodeGroups``, with ``as_managed`` or the role's ``eks_eksctl_as_managed``.
      release_summary: |
        Safer defaults, node patching that keeps workloads up, and an export of any live cluster. It is
        tested on a local sandbox and has not run on real AWS.

        To port from 0.2.0:

        1. Apply the IAM policies and ClusterRoles of ``docs/permissions`` again.
        2. Run each playbook with ``--check --diff``. Read what would change, above all in helm releases,
           whose drift is now repaired.
        3. For each refusal or surprise, find its step under "Breaking Changes / Porting Guide". To ignore a
           code, put it in the task's ``ignore``, or in the role's ``eks_ignore``. That accepts the loss
           that the code names.
      security_fixes:
        - All modules - credentials in an address, values under secret-looking keys and
          vaulted values are masked in results, invocations, diffs, quoted logs and reports.
          A login in a chart's address is no longer on helm's command line.
        - eks_pod_identity - the load balancer controller may no longer change the listeners,
          targets or security groups of another cluster. The next run updates its policy.
    fragments:
      - safety.yml
      - steps.yml
    modules:
      - description: Write a live EKS cluster as variables of the role
        name: eks_export
        namespace: ''
      - description: Make a KMS key for an EKS cluster's secrets
        name: eks_kms_key
        namespace: ''
      - description: Manage rules of an EKS cluster's security group
        name: eks_security_group_rules
        namespace: ''
    release_date: '2026-12-31'
