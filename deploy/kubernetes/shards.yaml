apiVersion: v1
kind: Service
metadata:
  name: qbound-shards
spec:
  clusterIP: None
  # A shard that is loading a large store already serves its others.
  publishNotReadyAddresses: true
  selector: {app: qbound-shard}
  ports:
    - {name: grpc, port: 7340}
    - {name: https, port: 7341}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: qbound
spec:
  serviceName: qbound-shards
  replicas: 0 # set from SHARDS
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: qbound-shard}
  template:
    metadata:
      labels: {app: qbound-shard}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      terminationGracePeriodSeconds: 15
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: qbound-shard}
      containers:
        - name: server
          image: qbound
          args:
            - --http=0.0.0.0:7341
            - --tls-cert=/credentials/cert.pem
            - --tls-key=/credentials/key.pem
            - --token-file=/credentials/tokens
            - --proxy=qbound:7340
            - --backup-dir=/backups/daily
          env:
            - name: QBOUND_SHARD
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}
            - name: QBOUND_LEARNER_THREADS
              valueFrom:
                resourceFieldRef: {resource: requests.cpu}
          ports:
            - {name: grpc, containerPort: 7340}
            - {name: https, containerPort: 7341}
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          # No limit on CPU: throttling would stall the control loops.
          resources:
            requests: {cpu: "4", memory: 8Gi}
            limits: {memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: backups, mountPath: /backups}
            - {name: credentials, mountPath: /credentials, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
        - name: credentials
          secret:
            secretName: qbound-credentials
            defaultMode: 0440
            items:
              - {key: cert.pem, path: cert.pem}
              - {key: key.pem, path: key.pem}
              - {key: tokens, path: tokens}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
    # Room for two backups, and a third that is being made.
    - metadata: {name: backups}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 150Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: qbound-shards
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: qbound-shard}
