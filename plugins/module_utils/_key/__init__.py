"""The KMS key that encrypts a cluster's secrets."""
