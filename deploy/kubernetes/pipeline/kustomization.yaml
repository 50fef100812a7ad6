# The services that hold data, with Prefect and Ray.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [services.yaml, prefect.yaml, schedules.yaml, ray.yaml, network.yaml]
components: [../server]
configMapGenerator:
  # Name your bucket here. For a server other than Amazon's, add AWS_ENDPOINT_URL.
  - name: store
    literals: [PHRASEMILL_STORE=s3://phrasemill/store, AWS_REGION=us-east-1]
    options: {disableNameSuffixHash: true}
