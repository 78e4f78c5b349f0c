"""A real kubelet in a qemu guest, and the cases that it judges. docs/maintainers/real-node.md describes both."""
