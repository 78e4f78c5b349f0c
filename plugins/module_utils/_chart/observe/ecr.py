"""Asks ECR for an image through its own API. Nodes pull from it with their IAM role, and need no pull secret."""

from __future__ import annotations

import json
import re
from contextlib import suppress

from ..._aws.errors import AwsError, AwsNotFound
from ..._aws.session import Aws
from ..._core.errors import NodereadyError
from ..._core.values import Json
from ..._registry.answers import MEDIA_TYPES, ImageAnswer, NoAnswer, Verdict, of_manifest
from ..._registry.distribution import Registries
from ..._registry.images import Image

ECR_HOST = re.compile(
    r"(?P<account>\d{12})\.dkr[.-]ecr(-fips)?\.(?P<region>[a-z0-9-]+)\.(amazonaws\.com(\.cn)?|on\.aws)"
)

_SECONDS = 5.0


def ask_ecr(aws: Aws | None, registries: Registries, image: Image, account: str, region: str) -> ImageAnswer:
    """Return what the task's own credentials can find out. What they are denied says nothing of the nodes."""
    if aws is None:
        return ImageAnswer(Verdict.UNKNOWN, "ECR is asked only with cluster_name")
    there = aws.in_region(region, aws.context.deadline.within(_SECONDS)).optional()
    try:
        return _ask(there, registries, image, account)
    except NoAnswer as error:
        return ImageAnswer(Verdict.UNKNOWN, str(error))
    except (NodereadyError, KeyError, ValueError) as error:
        reason = (
            f"{error.action} failed with {error.code}" if isinstance(error, AwsError) else "it gave no useful answer"
        )
        return ImageAnswer(Verdict.UNKNOWN, reason)


def _ask(aws: Aws, registries: Registries, image: Image, account: str) -> ImageAnswer:
    named = {"registryId": account, "repositoryName": image.repository}
    wanted = {"imageDigest": image.digest} if image.digest else {"imageTag": image.tag}

    def get(image_id: Json) -> Json:
        return aws.call("ecr", "BatchGetImage", imageIds=[image_id], acceptedMediaTypes=list(MEDIA_TYPES), **named)

    try:
        reply = get(wanted)
    except AwsNotFound:
        return _absent(aws, image, account, "repository")
    if not reply.get("images"):
        code = reply["failures"][0]["failureCode"]
        return (
            _absent(aws, image, account, "image")
            if code == "ImageNotFound"
            else ImageAnswer(Verdict.UNKNOWN, f"it says {code}")
        )

    def manifest(digest: str) -> Json:
        with suppress(AwsError, LookupError):
            return dict(json.loads(get({"imageDigest": digest})["images"][0]["imageManifest"]))
        raise NoAnswer("a manifest of its index could not be read")

    def config(digest: str) -> Json:
        try:
            layer = aws.call("ecr", "GetDownloadUrlForLayer", layerDigest=digest, **named)
        except AwsError as error:
            raise NoAnswer(f"{error.action} failed with {error.code}") from None
        return registries.document(layer["downloadUrl"])

    return of_manifest(json.loads(reply["images"][0]["imageManifest"]), manifest, config)


def _absent(aws: Aws, image: Image, account: str, what: str) -> ImageAnswer:
    """A pull-through cache fetches an image when it is first pulled. Another account's rules cannot be listed."""
    if "/" in image.repository and account != aws.identity()["Account"]:
        return ImageAnswer(Verdict.UNKNOWN, f"it has no such {what} now, but may be a pull-through cache")
    if account == aws.identity()["Account"]:
        rules = aws.items("ecr", "DescribePullThroughCacheRules", "pullThroughCacheRules")
        if any(
            rule["ecrRepositoryPrefix"] == "ROOT" or image.repository.startswith(f"{rule['ecrRepositoryPrefix']}/")
            for rule in rules
        ):
            return ImageAnswer(Verdict.UNKNOWN, "it is a pull-through cache that has yet to fetch the image")
    return ImageAnswer(Verdict.MISSING, f"it has no such {what}")
