"""`make charts`: compares the gate with real helm on a folder of charts. See docs/maintainers/testing.md."""
