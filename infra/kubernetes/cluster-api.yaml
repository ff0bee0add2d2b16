# For the Cluster API provider. Apply it with --namespace set to the one that holds the pools.

# Reading pools.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: spillway-observe-machines }
rules:
  - apiGroups: [cluster.x-k8s.io, machine.openshift.io]
    resources: [clusters, machinedeployments, machinesets, machinepools, machines]
    verbs: [get, list]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: ["*"]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: spillway-observe-machines }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: spillway-observe-machines }
subjects:
  - { kind: ServiceAccount, name: reconcile, namespace: spillway }
  - { kind: ServiceAccount, name: plan, namespace: spillway }
  - { kind: ServiceAccount, name: run, namespace: spillway }
---
# Resizing pools, and removing a Machine by name.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: spillway-scale-machines }
rules:
  - apiGroups: [cluster.x-k8s.io, machine.openshift.io]
    resources: [machinedeployments/scale, machinesets/scale, machinepools/scale]
    verbs: [patch]
  - apiGroups: [cluster.x-k8s.io, machine.openshift.io]
    resources: [machines]
    verbs: [patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: spillway-scale-machines }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: spillway-scale-machines }
subjects:
  - { kind: ServiceAccount, name: reconcile, namespace: spillway }
  - { kind: ServiceAccount, name: run, namespace: spillway }
