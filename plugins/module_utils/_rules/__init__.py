"""The rules of a cluster's security group."""
