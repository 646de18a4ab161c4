apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: qbound

images:
  - name: qbound
    newName: registry.example/qbound
    newTag: 0.1.0

resources: [job.yaml]
