"""AWS's wire formats, driven by botocore's service models."""

import functools
import json
import os
import re
import uuid
from urllib.parse import parse_qs, parse_qsl, unquote, urlsplit
from xml.sax.saxutils import escape

import botocore.session

_TARGET_SERVICES = (
    "kms",
    "ecr",
    "freetier",
    "servicequotas",
    "logs",
    "sqs",
    "events",
    "ssm",
)  # They name the operation in a header.
SERVICES = ("eks", "ec2", "iam", "sts", "autoscaling", "cloudformation", "elb", "elbv2", *_TARGET_SERVICES)
BALANCING = "elasticloadbalancing"
_JSON_SERVICES = ("eks", *_TARGET_SERVICES)
_XML = {"Content-Type": "text/xml"}


class AwsError(Exception):
    def __init__(self, code, message, status=None):
        super().__init__(f"{code}: {message}")
        self.code, self.message, self.status = code, message, status


@functools.cache
def isolated_session():
    """A botocore session that no profile or file of the user's can shape."""
    session = botocore.session.Session(dict.fromkeys(("profile", "ca_bundle"), (None, None, None, None)))
    session.set_config_variable("config_file", os.devnull)
    session.set_config_variable("credentials_file", os.devnull)
    return session


@functools.cache
def service_model(service):
    return isolated_session().get_service_model(service)


@functools.cache
def _eks_routes():
    model = service_model("eks")
    operations = [model.operation_model(name) for name in model.operation_names]
    return [(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", each.http["requestUri"]), each) for each in operations]


def _scalar(shape, text):
    if shape.type_name == "boolean":
        return text == "true"
    return int(text) if shape.type_name in ("integer", "long") else text


def _parse_rest(method, target, body):
    url = urlsplit(target)
    for pattern, operation in _eks_routes():
        if operation.http["method"] == method and (match := re.fullmatch(pattern, url.path)):
            break
    else:
        raise AwsError("UnknownOperationException", f"No operation at {method} {url.path}", 404)
    params = json.loads(body or "{}")
    query = parse_qs(url.query, keep_blank_values=True)
    for name, shape in operation.input_shape.members.items():
        location, wire_name = shape.serialization.get("location"), shape.serialization.get("name", name)
        if location == "uri":
            params[name] = unquote(match[wire_name])
        elif location == "querystring" and wire_name in query:
            params[name] = query[wire_name] if shape.type_name == "list" else _scalar(shape, query[wire_name][0])
    return operation.name, params


def _from_form(shape, node):
    if node == "" and shape.type_name in ("structure", "list"):
        return {} if shape.type_name == "structure" else []
    if shape.type_name == "list":
        return [_from_form(shape.member, item) for item in node.get("member", node).values()]
    if shape.type_name != "structure":
        return _scalar(shape, node)
    fields = {key.lower(): value for key, value in node.items()}
    result = {}
    for name, member in shape.members.items():
        wire_names = (member.serialization.get("queryName", ""), member.serialization.get("name", ""), name)
        if found := next((each.lower() for each in wire_names if each.lower() in fields), None):
            result[name] = _from_form(member, fields[found])
    return result


def _parse_form(service, body):
    tree = {}
    for key, value in parse_qsl(body.decode(), keep_blank_values=True):
        *parents, leaf = key.split(".")
        functools.reduce(lambda node, part: node.setdefault(part, {}), parents, tree)[leaf] = value
    action = tree.pop("Action", "")
    if action not in service_model(service).operation_names:
        raise AwsError("InvalidAction", f"The action {action} is not valid for this web service.")
    shape = service_model(service).operation_model(action).input_shape
    return action, _from_form(shape, tree) if shape else {}


def api_of(service, body):
    """The name of a service's model. Two share the name under which requests for load balancers are signed."""
    return service if service != BALANCING else "elb" if b"Version=2012-06-01" in body else "elbv2"


def parse_request(service, method, target, headers, body):
    """The operation's name, and its parameters as they were given to boto3."""
    service = api_of(service, body)
    if service not in SERVICES:
        raise AwsError("InvalidAction", f"The sandbox has no {service} service.")
    if service in _TARGET_SERVICES:
        return headers["X-Amz-Target"].rpartition(".")[2], json.loads(body or "{}")
    return _parse_rest(method, target, body) if service == "eks" else _parse_form(service, body)


def _xml(value, entry="member"):
    if isinstance(value, dict):
        return "".join(f"<{name}>{_xml(item, entry)}</{name}>" for name, item in value.items())
    if isinstance(value, list):
        return "".join(_xml({entry: item}, entry) for item in value)
    return escape(str(value))


def query_reply(operation, result):
    return 200, _xml({f"{operation}Response": {f"{operation}Result": result}}).encode(), _XML


def ec2_reply(result):
    return 200, _xml({"Response": result}, "item").encode(), _XML


def error_reply(service, error):
    """The status, body and headers of an error in a service's own format."""
    if service in _TARGET_SERVICES:
        return error.status or 400, json.dumps({"__type": error.code, "message": error.message}).encode(), {}
    if service == "eks":
        shape = service_model("eks").shape_for_error_code(error.code)
        status = error.status or (shape.metadata["error"]["httpStatusCode"] if shape else 400)
        return status, json.dumps({"message": error.message}).encode(), {"x-amzn-ErrorType": error.code}
    details = {"Code": error.code, "Message": error.message}
    if service == "ec2":
        document = {"Response": {"Errors": {"Error": details}, "RequestID": uuid.uuid4()}}
    else:
        document = {"ErrorResponse": {"Error": {"Type": "Sender", **details}, "RequestId": uuid.uuid4()}}
    return error.status or 400, _xml(document).encode(), _XML


def throttled(service):
    if service == "ec2":
        return AwsError("RequestLimitExceeded", "Request limit exceeded.", 503)
    return AwsError("ThrottlingException" if service in _JSON_SERVICES else "Throttling", "Rate exceeded")


def server_error(service, status=500, message="An internal error has occurred."):
    codes = {"eks": ("ServerException", "ServiceUnavailableException"), "ec2": ("InternalError", "Unavailable")}
    return AwsError(codes.get(service, ("InternalFailure", "ServiceUnavailable"))[status == 503], message, status)


def access_denied(service, caller, action, resource="*"):
    message = (
        f"User: {caller} is not authorized to perform: {action} on resource: {resource} "
        f"because no identity-based policy allows the {action} action"
    )
    if service == "ec2":
        return AwsError("UnauthorizedOperation", f"You are not authorized to perform this operation. {message}", 403)
    return AwsError("AccessDeniedException" if service in _JSON_SERVICES else "AccessDenied", message, 403)


def unknown_key(service):
    if service == "ec2":
        return AwsError("AuthFailure", "AWS was not able to validate the provided access credentials", 401)
    code = "UnrecognizedClientException" if service in _JSON_SERVICES else "InvalidClientTokenId"
    return AwsError(code, "The security token included in the request is invalid.", 403)


def wrong_signature(service):
    if service == "ec2":
        return unknown_key(service)
    code = "InvalidSignatureException" if service in _JSON_SERVICES else "SignatureDoesNotMatch"
    return AwsError(code, "The request signature we calculated does not match the signature you provided.", 403)
