# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  access_key:
    description:
      - AWS access key ID. Cannot be combined with O(profile).
      - Falls back to E(AWS_ACCESS_KEY_ID), E(AWS_ACCESS_KEY), then botocore's credential chain.
    type: str
    aliases: [aws_access_key_id, aws_access_key]
  secret_key:
    description: AWS secret access key. Falls back to E(AWS_SECRET_ACCESS_KEY), then E(AWS_SECRET_KEY).
    type: str
    aliases: [aws_secret_access_key, aws_secret_key]
  session_token:
    description: Session token of temporary credentials. Falls back to E(AWS_SESSION_TOKEN).
    type: str
    aliases: [aws_session_token]
  profile:
    description: A named AWS profile. Falls back to E(AWS_PROFILE), then E(AWS_DEFAULT_PROFILE).
    type: str
    aliases: [aws_profile]
  region:
    description: The AWS region. Falls back to E(AWS_REGION), E(AWS_DEFAULT_REGION), then the profile's region.
    type: str
    aliases: [aws_region]
  account:
    description: The id of the AWS account, in quotes. Credentials of another account are refused.
    type: str
    version_added: 0.3.0
  endpoint_url:
    description: Send AWS calls to this URL. Falls back to E(AWS_URL). botocore itself also reads E(AWS_ENDPOINT_URL).
    type: str
    aliases: [aws_endpoint_url]
  aws_ca_bundle:
    description: CA certificates that AWS endpoints are verified with. Falls back to E(AWS_CA_BUNDLE).
    type: path
  validate_certs:
    description:
      - Whether to verify the certificates of AWS endpoints.
      - The Kubernetes API is verified against the cluster's own CA regardless.
    type: bool
    default: true
  aws_config:
    description:
      - Arguments for C(botocore.config.Config), such as C(proxies) or C(use_fips_endpoint).
      - C(retries) is ignored, as it could send a write twice.
    type: dict
  debug_botocore_endpoint_logs:
    description:
      - Return the IAM actions that the task used, as C(resource_actions).
      - Falls back to E(ANSIBLE_DEBUG_BOTOCORE_LOGS).
    type: bool
    default: false
requirements:
  - botocore, as given in the collection's requirements.txt
notes:
  - The credential options are those of amazon.aws. Set them once with C(module_defaults) on C(group/nodeready.aws.eks).
"""
