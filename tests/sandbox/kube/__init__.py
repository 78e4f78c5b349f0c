"""The Kubernetes half: a real control plane, and what stands in for the machines around it."""
