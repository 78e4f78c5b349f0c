"""nodeready.aws credential helper: prints an EKS token as an ExecCredential. It needs only botocore."""

import sys


def sign(cluster: str, region: str, profile: str) -> str:
    import base64
    import importlib
    import os

    for name in ("AWS_PROFILE", "AWS_DEFAULT_PROFILE"):
        if profile or not os.environ.get(name):
            os.environ.pop(name, None)
    for name, alias in (("AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY"), ("AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY")):
        os.environ[name] = os.environ.get(name) or os.environ.get(alias, "")
    # With a profile named here, botocore ignores keys in the environment.
    session = importlib.import_module("botocore.session").Session(profile=profile or None)
    session.set_config_variable("region", region)
    config = importlib.import_module("botocore.config").Config(
        ignore_configured_endpoint_urls=True, signature_version="v4"
    )
    sts = session.create_client("sts", config=config)
    sts.meta.events.register(
        "before-sign.sts.GetCallerIdentity", lambda request, **rest: request.headers.add_header("x-k8s-aws-id", cluster)
    )
    url = sts.generate_presigned_url("get_caller_identity", ExpiresIn=60, HttpMethod="GET")
    return "k8s-aws-v1." + base64.urlsafe_b64encode(url.encode()).decode().rstrip("=")


def main() -> None:
    # python -c puts the working directory first on the import path, and that may be somebody's chart.
    sys.path[:] = [entry for entry in sys.path if entry]
    import argparse
    import json
    import time

    parser = argparse.ArgumentParser(prog="nodeready.aws credential helper")
    for name in ("--cluster", "--region", "--profile", "--library"):
        parser.add_argument(name, default="")
    given = parser.parse_args()
    sys.path += [given.library] if given.library else []
    expires = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 14 * 60))
    try:
        status = {"token": sign(given.cluster, given.region, given.profile), "expirationTimestamp": expires}
    except Exception as error:
        raise SystemExit(f"nodeready.aws cannot sign a token for cluster {given.cluster}: {error}") from None
    version = "client.authentication.k8s.io/v1beta1"
    json.dump({"apiVersion": version, "kind": "ExecCredential", "status": status}, sys.stdout)


if __name__ == "__main__":
    main()
