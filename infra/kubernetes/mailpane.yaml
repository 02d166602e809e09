# PostgreSQL, Redis, the Secret and the Ingress are yours to provide: see infra/README.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: mailpane
data:
  MAILPANE_PUBLIC_URL: https://mail.example.com
  MAILPANE_ALLOWED_USERS: "@example.com"
  MAILPANE_ADMINS: you@example.com
  MAILPANE_SNAPSHOT_URL: /snapshots
  # From `terraform output -raw settings`. Left empty, mail is polled.
  MAILPANE_PUBSUB_TOPIC: ""
  MAILPANE_PUSH_AUDIENCE: ""
  MAILPANE_PUSH_SERVICE_ACCOUNT: ""
---
apiVersion: v1
kind: Service
metadata:
  name: mailpane
spec:
  selector:
    app.kubernetes.io/name: mailpane
  ports:
    - {name: http, port: 80, targetPort: http}
---
# Gives each node the name at which the others reach it, also while it starts and stops.
apiVersion: v1
kind: Service
metadata:
  name: mailpane-nodes
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: mailpane
  ports:
    - {name: http, port: 8000, targetPort: http}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: mailpane-snapshots
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 100Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: mailpane
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: mailpane
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: mailpane
spec:
  serviceName: mailpane-nodes
  replicas: 3
  podManagementPolicy: Parallel
  minReadySeconds: 30
  selector:
    matchLabels:
      app.kubernetes.io/name: mailpane
  template:
    metadata:
      labels:
        app.kubernetes.io/name: mailpane
    spec:
      # A Service of this name would add variables that look like Mailpane's settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: mailpane
      containers:
        - name: mailpane
          image: mailpane:0.1.0
          args: [serve, --host, 0.0.0.0]
          ports:
            - {name: http, containerPort: 8000}
          envFrom:
            - configMapRef: {name: mailpane}
            - secretRef: {name: mailpane}
          env:
            - name: MAILPANE_NODE_ID
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: MAILPANE_NODE_URL
              value: http://$(MAILPANE_NODE_ID).mailpane-nodes:8000
          # Not /health/detail: a node goes on answering reads while Redis is down.
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          # Not /health, which fails while PostgreSQL is away. A restart would not help then.
          livenessProbe:
            httpGet: {path: /health/detail, port: http}
            periodSeconds: 20
            timeoutSeconds: 20
            failureThreshold: 6
          lifecycle:
            # Lets the Service stop sending requests here before SIGTERM closes the port.
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: snapshots, mountPath: /snapshots}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: snapshots
          persistentVolumeClaim: {claimName: mailpane-snapshots}
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
