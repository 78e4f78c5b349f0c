"""The role's steps, one to a file. `order.py` lists them."""
