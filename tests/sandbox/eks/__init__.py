"""The stateful EKS front."""
