# Every shard copies its stores to its second volume, as day-0 and day-1 by turns.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: qbound-backup
spec:
  schedule: "17 2 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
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
            - name: backup
              image: qbound
              command: [sh, -ec]
              args:
                - exec qbound --timeout 43200 backup --replace day-$((`date +%s` / 86400 % 2))
              resources:
                requests: {cpu: 10m, memory: 64Mi}
                limits: {memory: 64Mi}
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
