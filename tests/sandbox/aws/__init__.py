"""The AWS endpoint: signatures, permissions, faults, and the services that moto plays."""
