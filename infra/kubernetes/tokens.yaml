# Lasting tokens for functions that run outside the cluster. Delete a Secret to revoke its token.
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: reconcile-token
  namespace: spillway
  annotations: { kubernetes.io/service-account.name: reconcile }
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: listen-token
  namespace: spillway
  annotations: { kubernetes.io/service-account.name: listen }
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: webhook-token
  namespace: spillway
  annotations: { kubernetes.io/service-account.name: webhook }
