# Eight simulators on one store. Each asks Suggest for its points, and stops when the store's bounds
# are narrow enough, so one that is started again just goes on. Put your own in the container's place.
apiVersion: batch/v1
kind: Job
metadata:
  name: qbound-simulators
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 8
  backoffLimit: 16
  template:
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
      restartPolicy: Never
      containers:
        - name: simulator
          image: qbound
          command: [sh, -ec]
          args:
            - exec qbound --wait plant pendulum --until-gap 40 --seed "$JOB_COMPLETION_INDEX"
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          env:
            - {name: QBOUND_SERVER, value: "qbound:7340"}
            - {name: QBOUND_CLIENT_TLS_CA, value: /credentials/cert.pem}
            - {name: QBOUND_CLIENT_TOKEN_FILE, value: /credentials/read-write.token}
          volumeMounts:
            - {name: credentials, mountPath: /credentials, readOnly: true}
      volumes:
        - name: credentials
          secret:
            secretName: qbound-credentials
            defaultMode: 0440
            items:
              - {key: cert.pem, path: cert.pem}
              - {key: read-write.token, path: read-write.token}
