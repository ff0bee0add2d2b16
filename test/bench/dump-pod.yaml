# A running pod with as much in it as is usual. NAME and NODE are filled in.
apiVersion: v1
kind: Pod
metadata:
  annotations:
    kubectl.kubernetes.io/restartedAt: "2026-12-01T10:00:00Z"
    prometheus.io/scrape: "true"
  creationTimestamp: "2027-01-02T10:00:00Z"
  generateName: web-5d8f7c9b6-
  labels:
    app: web
    pod-template-hash: 5d8f7c9b6
  name: web-NAME
  namespace: shop
  ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-5d8f7c9b6
      uid: 0b6f1c1e-7d0c-4f0b-9d55-3f1f0c1f6a11
  resourceVersion: "123456"
  uid: 7c1f1c1e-7d0c-4f0b-9d55-NAME
spec:
  containers:
    - args:
        - --port=8080
        - --log-level=info
      env:
        - name: POD_NAME
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: metadata.name
        - name: DATABASE_URL
          value: postgres://db.shop.svc:5432/shop
        - name: MODE
          value: production
      image: registry.example.com/shop/web:1.42.0
      imagePullPolicy: IfNotPresent
      livenessProbe:
        failureThreshold: 3
        httpGet:
          path: /healthz
          port: 8080
          scheme: HTTP
        periodSeconds: 10
        successThreshold: 1
        timeoutSeconds: 1
      name: web
      ports:
        - containerPort: 8080
          name: http
          protocol: TCP
      resources:
        limits:
          memory: 256Mi
        requests:
          cpu: 100m
          memory: 256Mi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-NAME
          readOnly: true
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: NODE
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Always
  schedulerName: default-scheduler
  securityContext: {}
  serviceAccount: default
  serviceAccountName: default
  terminationGracePeriodSeconds: 30
  tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  volumes:
    - name: kube-api-access-NAME
      projected:
        defaultMode: 420
        sources:
          - serviceAccountToken:
              expirationSeconds: 3607
              path: token
          - configMap:
              items:
                - key: ca.crt
                  path: ca.crt
              name: kube-root-ca.crt
          - downwardAPI:
              items:
                - fieldRef:
                    apiVersion: v1
                    fieldPath: metadata.namespace
                  path: namespace
status:
  conditions:
    - lastProbeTime: null
      lastTransitionTime: "2027-01-02T10:00:03Z"
      status: "True"
      type: PodReadyToStartContainers
    - lastProbeTime: null
      lastTransitionTime: "2027-01-02T10:00:00Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2027-01-02T10:00:05Z"
      status: "True"
      type: Ready
    - lastProbeTime: null
      lastTransitionTime: "2027-01-02T10:00:05Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2027-01-02T10:00:00Z"
      status: "True"
      type: PodScheduled
  containerStatuses:
    - containerID: containerd://9f2c1e0b7a6d5c4b3a291807f6e5d4c3b2a1908f7e6d5c4b3a291807f6NAME
      image: registry.example.com/shop/web:1.42.0
      imageID: registry.example.com/shop/web@sha256:1e0b7a6d5c4b3a291807f6e5d4c3b2a1908f7e6d5c4b3a291807f6e5d4c3b2a1
      lastState: {}
      name: web
      ready: true
      restartCount: 0
      started: true
      state:
        running:
          startedAt: "2027-01-02T10:00:03Z"
      volumeMounts:
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-NAME
          readOnly: true
          recursiveReadOnly: Disabled
  hostIP: 10.0.0.4
  hostIPs:
    - ip: 10.0.0.4
  phase: Running
  podIP: 10.2.0.17
  podIPs:
    - ip: 10.2.0.17
  qosClass: Burstable
  startTime: "2027-01-02T10:00:00Z"
