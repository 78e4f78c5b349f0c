---
# The webhook's CA in base64: `cluster.webhooks.ca_bundle`.
caBundle: ""
# false: the webhook takes every pod but its own. true: only the pods that the operator makes.
fixed: false
failurePolicy: Fail
