# Spillway's two namespaces, an account for each function, and a read-only one for `spillway plan`.
apiVersion: v1
kind: Namespace
metadata: { name: spillway }
---
apiVersion: v1
kind: Namespace
metadata: { name: spillway-holds }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: reconcile, namespace: spillway }
automountServiceAccountToken: false
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: listen, namespace: spillway }
automountServiceAccountToken: false
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: webhook, namespace: spillway }
automountServiceAccountToken: false
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: plan, namespace: spillway }
automountServiceAccountToken: false
---
# For `spillway run`, which is the three functions in one process.
apiVersion: v1
kind: ServiceAccount
metadata: { name: run, namespace: spillway }
---
# What a plan is made from.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: spillway-observe }
rules:
  - apiGroups: [""]
    resources: [pods, nodes]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [namespaces, persistentvolumes, persistentvolumeclaims]
    verbs: [list]
  - apiGroups: [""]
    resources: [podtemplates]
    verbs: [get]
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments]
    verbs: [list]
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [provisioningrequests]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: spillway-observe }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: spillway-observe }
subjects:
  - { kind: ServiceAccount, name: reconcile, namespace: spillway }
  - { kind: ServiceAccount, name: plan, namespace: spillway }
  - { kind: ServiceAccount, name: run, namespace: spillway }
---
# Pods leave only by eviction, and nodes only through their cloud.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: spillway-act }
rules:
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [provisioningrequests]
    verbs: [delete]
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [provisioningrequests/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: spillway-act }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: spillway-act }
subjects:
  - { kind: ServiceAccount, name: reconcile, namespace: spillway }
  - { kind: ServiceAccount, name: run, namespace: spillway }
---
# What wakes Spillway. `run --dry-run` watches too.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: spillway-listen }
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [provisioningrequests]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: spillway-listen }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: spillway-listen }
subjects:
  - { kind: ServiceAccount, name: listen, namespace: spillway }
  - { kind: ServiceAccount, name: run, namespace: spillway }
  - { kind: ServiceAccount, name: plan, namespace: spillway }
---
# Saved state.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: spillway-read-state, namespace: spillway }
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: spillway-read-state, namespace: spillway }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: spillway-read-state }
subjects:
  - { kind: ServiceAccount, name: reconcile, namespace: spillway }
  - { kind: ServiceAccount, name: webhook, namespace: spillway }
  - { kind: ServiceAccount, name: plan, namespace: spillway }
  - { kind: ServiceAccount, name: run, namespace: spillway }
---
# Only reconcile changes it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: spillway-write-state, namespace: spillway }
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: spillway-write-state, namespace: spillway }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: spillway-write-state }
subjects:
  - { kind: ServiceAccount, name: reconcile, namespace: spillway }
  - { kind: ServiceAccount, name: run, namespace: spillway }
---
# Stored holds.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: spillway-read-holds, namespace: spillway-holds }
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: spillway-read-holds, namespace: spillway-holds }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: spillway-read-holds }
subjects:
  - { kind: ServiceAccount, name: reconcile, namespace: spillway }
  - { kind: ServiceAccount, name: webhook, namespace: spillway }
  - { kind: ServiceAccount, name: plan, namespace: spillway }
  - { kind: ServiceAccount, name: run, namespace: spillway }
---
# The public function writes here and nowhere else.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: spillway-write-holds, namespace: spillway-holds }
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: spillway-write-holds, namespace: spillway-holds }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: spillway-write-holds }
subjects:
  - { kind: ServiceAccount, name: webhook, namespace: spillway }
  - { kind: ServiceAccount, name: run, namespace: spillway }
---
# Clearing away holds that have ended.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: spillway-sweep-holds, namespace: spillway-holds }
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: spillway-sweep-holds, namespace: spillway-holds }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: spillway-sweep-holds }
subjects:
  - { kind: ServiceAccount, name: reconcile, namespace: spillway }
  - { kind: ServiceAccount, name: run, namespace: spillway }
---
# To notice a running Cluster Autoscaler, and to follow its priorities.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: spillway-read-cluster-autoscaler, namespace: kube-system }
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status, cluster-autoscaler-priority-expander]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: spillway-read-cluster-autoscaler, namespace: kube-system }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: spillway-read-cluster-autoscaler }
subjects:
  - { kind: ServiceAccount, name: reconcile, namespace: spillway }
  - { kind: ServiceAccount, name: plan, namespace: spillway }
  - { kind: ServiceAccount, name: run, namespace: spillway }
