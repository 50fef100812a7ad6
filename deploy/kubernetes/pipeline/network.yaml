# Ray runs any code for whoever reaches it, and none of these three speaks TLS: only this namespace may call them.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: inner}
spec:
  podSelector: {matchExpressions: [{key: app, operator: In, values: [ray, prefect, postgres]}]}
  policyTypes: [Ingress]
  ingress: [{from: [{podSelector: {}}]}]
