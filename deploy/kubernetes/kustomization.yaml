# The whole system. For the evaluation service alone, apply evaluation/.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [evaluation, pipeline]
