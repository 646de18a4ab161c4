# A fleet. docs/operations.md has the steps, with the Secret that these expect.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: qbound

configMapGenerator:
  - name: qbound-fleet
    literals:
      - SHARDS=2

images:
  - name: qbound
    newName: registry.example/qbound
    newTag: 0.1.0

resources: [namespace.yaml, shards.yaml, proxy.yaml, backup.yaml, ../proxy]

replacements:
  - source: {kind: ConfigMap, name: qbound-fleet, fieldPath: data.SHARDS}
    targets:
      - select: {kind: StatefulSet}
        fieldPaths: [spec.replicas]
