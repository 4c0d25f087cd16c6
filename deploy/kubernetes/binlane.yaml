# binlane beside a copy of your payment service, which it calls on 127.0.0.1. It needs Kubernetes 1.29.
# Put in your two images, your table and your brokers, and make the secret:
#
#   kubectl create secret generic binlane --from-literal=MYSQL_DSN='binlane:password@tcp(mysql:3306)/' \
#     --from-literal=ADMIN_TOKEN="$(openssl rand -hex 16)"
#
# Keep these pods out of the application's Service: a gap or a Kafka outage makes a whole pod unready.
apiVersion: v1
kind: ConfigMap
metadata:
  name: binlane
data:
  binlane.yaml: |
    name: payouts
    source:
      dsn: ${MYSQL_DSN}
      table: bank.transfers
      fields: [amount, account_no]
    kafka:
      brokers: [kafka:9092]
    executor:
      url: "http://127.0.0.1:8080/transfers/{id}/execute"
      outcomes:
        - {status: 200, as: succeeded}
        - {status: 422, as: rejected}
        - {status: [423, 429], as: not_executed}
      timeout: 20s
    admin:
      listen: ":7070"
      token: ${ADMIN_TOKEN}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: binlane
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: binlane}
  template:
    metadata:
      labels: {app.kubernetes.io/name: binlane}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "7070"}
    spec:
      # Above executor.timeout plus 40 seconds: a call that is cut off is in doubt.
      terminationGracePeriodSeconds: 90
      automountServiceAccountToken: false
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # In this place, the service starts before binlane and is stopped only after binlane has finished
        # its calls. As a second entry of containers, it would be stopped in the middle of them.
        - name: payments
          image: your-registry/payments:your-tag
          restartPolicy: Always
          startupProbe:
            tcpSocket: {port: 8080}
            periodSeconds: 2
            failureThreshold: 150
      containers:
        - name: binlane
          image: your-registry/binlane:your-tag
          args: [run]
          envFrom:
            - secretRef: {name: binlane}
          ports:
            - {name: admin, containerPort: 7070}
          # Never /readyz here: a restart cures no outage and no gap.
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/binlane, readOnly: true}
            - {name: tmp, mountPath: /tmp} # large transactions and sweeps wait here
      volumes:
        - {name: config, configMap: {name: binlane}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: binlane
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow # a gap must not block a node's drain
  selector:
    matchLabels: {app.kubernetes.io/name: binlane}
