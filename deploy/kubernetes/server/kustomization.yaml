# What the servers have in common. Set the image here.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
namespace: phrasemill
images:
  - {name: phrasemill, newName: phrasemill, newTag: 0.2.0}
patches:
  - {path: pod.yaml, target: {kind: Deployment|StatefulSet, labelSelector: role=server}}
