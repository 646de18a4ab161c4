apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: qbound-proxy
    files: [nginx.conf, start]
