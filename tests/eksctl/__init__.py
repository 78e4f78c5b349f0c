"""`make eksctl`: takes a folder of eksctl files through the converter. See docs/guides/eksctl.md."""
