---
apiVersion: v2
name: pause
version: 1.0.0
