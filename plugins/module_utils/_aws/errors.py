"""The one place where botocore's exceptions become this collection's."""

from __future__ import annotations

from typing import Any

from .._errors import InputError, NodereadyError, TransientError
from .._text import one_line, sentence

_THROTTLED = frozenset(
    {"Throttling", "ThrottlingException", "ThrottledException", "RequestLimitExceeded", "TooManyRequestsException"}
)
_DENIED = frozenset({"AccessDenied", "AccessDeniedException", "UnauthorizedOperation"})
_NOT_FOUND = frozenset({"ResourceNotFoundException", "NotFoundException", "NoSuchEntity"})
_BAD_CREDENTIALS = frozenset(
    {
        "AuthFailure",
        "ExpiredToken",
        "ExpiredTokenException",
        "InvalidClientTokenId",
        "InvalidSignatureException",
        "SignatureDoesNotMatch",
        "UnrecognizedClientException",
    }
)
NO_CREDENTIALS = (
    "No AWS credentials were found: set access_key and secret_key or profile, "
    "or export AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or AWS_PROFILE."
)


class AwsError(NodereadyError):
    """AWS refused a call. `action` is its IAM name, such as eks:DescribeCluster; `detail` is AWS's own text."""

    def __init__(self, action: str, code: str, detail: str) -> None:
        super().__init__(f"{action} failed with {code}: {sentence(detail)}")
        self.action = action
        self.code = code
        self.detail = detail


class AwsDenied(AwsError):
    """The caller lacks the IAM permission."""


class AwsNotFound(AwsError):
    pass


class AwsBusy(AwsError, TransientError):
    """Throttled, or a fault on AWS's side."""


class AwsUnreachable(TransientError):
    """No reply came. A write may or may not have been applied."""

    def __init__(self, action: str, reason: str) -> None:
        super().__init__(f"{action} got no answer: {sentence(reason)}")
        self.action = action


def translate(error: Exception, action: str, exceptions: Any) -> Exception:
    """`exceptions` is the module botocore.exceptions."""
    if isinstance(error, exceptions.ClientError):
        return _from_reply(error.response, action)
    if isinstance(error, exceptions.NoCredentialsError):
        return NodereadyError(NO_CREDENTIALS)
    if isinstance(error, exceptions.ParamValidationError):
        advice = " This botocore is older than that setting: upgrade it." if "Unknown parameter" in str(error) else ""
        return InputError(f"{action} was not sent: {sentence(str(error))}{advice}")
    if isinstance(error, exceptions.SSLError) and "CERTIFICATE_VERIFY_FAILED" in str(error):
        return NodereadyError(f"{action} failed, as the endpoint's certificate is not trusted: {sentence(str(error))}")
    if isinstance(error, (exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.IncompleteReadError)):
        return AwsUnreachable(action, str(error))
    if type(error).__name__ == "ResponseParserError":
        return AwsBusy(action, "an unreadable reply", "The reply was cut short or did not come from AWS")
    if isinstance(error, exceptions.BotoCoreError):
        return NodereadyError(f"{action} failed: {sentence(str(error))}")
    return error


def _from_reply(reply: dict[str, Any], action: str) -> NodereadyError:
    code = reply.get("Error", {}).get("Code") or "an error"
    detail = one_line(reply.get("Error", {}).get("Message") or "AWS gave no reason")
    status = reply.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
    if code in _BAD_CREDENTIALS:
        # AWS's text is left out: for a bad signature it quotes the request, session token included.
        return AwsError(action, code, "AWS does not accept these credentials; they are wrong or have expired")
    if code in _THROTTLED or status == 429 or status >= 500:
        return AwsBusy(action, code, detail)
    if code in _DENIED:
        return AwsDenied(action, code, detail)
    if code in _NOT_FOUND or code.endswith((".NotFound", ".NotFoundException")) or "No cluster found" in detail:
        return AwsNotFound(action, code, detail)
    return AwsError(action, code, detail)
