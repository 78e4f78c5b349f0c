---
apiVersion: v2
name: web
description: A plain Deployment with its Service and ServiceAccount
version: 1.0.0
