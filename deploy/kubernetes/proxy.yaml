apiVersion: v1
kind: Service
metadata:
  name: qbound
spec:
  selector: {app: qbound-proxy}
  ports:
    - {name: grpc, port: 7340}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: qbound-proxy
spec:
  replicas: 2
  selector:
    matchLabels: {app: qbound-proxy}
  template:
    metadata:
      labels: {app: qbound-proxy}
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
      containers:
        - name: nginx
          image: nginx:1.30
          command: [sh, -ec]
          args:
            - exec sh /proxy/start `seq -f "qbound-%g.qbound-shards.$NAMESPACE.svc.cluster.local:7340" 0 $((SHARDS - 1))`
          envFrom:
            - configMapRef: {name: qbound-fleet}
          env:
            - {name: LISTEN, value: "0.0.0.0:7340"}
            - {name: CREDENTIALS, value: /credentials}
            - {name: TLS_NAME, value: qbound}
            - name: NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
          ports:
            - {name: grpc, containerPort: 7340}
          readinessProbe:
            tcpSocket: {port: grpc}
          livenessProbe:
            tcpSocket: {port: grpc}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: proxy, mountPath: /proxy, readOnly: true}
            - {name: credentials, mountPath: /credentials, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: proxy, configMap: {name: qbound-proxy}}
        - {name: tmp, emptyDir: {medium: Memory}}
        - name: credentials
          secret:
            secretName: qbound-credentials
            defaultMode: 0440
            items:
              - {key: cert.pem, path: cert.pem}
              - {key: key.pem, path: key.pem}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: qbound-proxy
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: qbound-proxy}
