# Set the image (see ../docker/Dockerfile) and the log directory. Keep the annotations of the system that you use.
# For a bucket, give the service account read access through your cloud's workload identity.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: emberlens
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: emberlens-state
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: emberlens
spec:
  # Two watchers would report each application twice.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: emberlens}
  template:
    metadata:
      labels: {app.kubernetes.io/name: emberlens}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9478"
        prometheus.io/path: /metrics
        ad.datadoghq.com/emberlens.checks: |
          {
            "openmetrics": {
              "init_config": {},
              "instances": [
                {
                  "openmetrics_endpoint": "http://%%host%%:9478/metrics",
                  "namespace": "emberlens",
                  "raw_metric_prefix": "emberlens_",
                  "metrics": [".+"],
                  "exclude_metrics": ["executor_.+"],
                  "max_returned_metrics": 20000
                }
              ]
            }
          }
    spec:
      serviceAccountName: emberlens
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: emberlens
          image: emberlens:0.1.0
          args: [watch, "s3://YOUR-BUCKET/spark-events/", --listen, "0.0.0.0:9478", --interval, 30s, --state, /state/watch.json]
          ports:
            - {name: metrics, containerPort: 9478}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 30
            failureThreshold: 10
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            # Rereading the largest log sets the peak.
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /state}
      volumes:
        - name: state
          persistentVolumeClaim: {claimName: emberlens-state}
