# Needs the KubeRay operator, which adds the probes, and NVIDIA's device plugin.
apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: ray}
spec:
  headGroupSpec:
    # No training worker lands here; the head only runs each job's driver.
    rayStartParams: {dashboard-host: 0.0.0.0, num-cpus: "0"}
    template:
      metadata: {labels: {app: ray}}
      spec:
        securityContext: {runAsNonRoot: true, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
        containers:
          - name: ray
            image: phrasemill
            ports: [{name: gcs-server, containerPort: 6379}, {name: dashboard, containerPort: 8265}]
            envFrom: [{configMapRef: {name: store}}, {secretRef: {name: store}}]
            env: [{name: RAY_AUTH_TOKEN, valueFrom: {secretKeyRef: {name: passwords, key: RAY_AUTH_TOKEN}}}]
            resources: {requests: {cpu: "2", memory: 16Gi}, limits: {cpu: "4", memory: 16Gi}}
            securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
            volumeMounts: [{name: data, mountPath: /data}]
        volumes: [{name: data, emptyDir: {}}]
  workerGroupSpecs:
    - groupName: gpu
      replicas: 2
      minReplicas: 2
      maxReplicas: 2
      rayStartParams: {}
      template:
        metadata: {labels: {app: ray}}
        spec:
          securityContext: {runAsNonRoot: true, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
          tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
          containers:
            - name: ray
              image: phrasemill
              envFrom: [{configMapRef: {name: store}}, {secretRef: {name: store}}]
              env: [{name: RAY_AUTH_TOKEN, valueFrom: {secretKeyRef: {name: passwords, key: RAY_AUTH_TOKEN}}}]
              resources: {limits: {cpu: "4", memory: 32Gi, nvidia.com/gpu: "1"}}
              securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
              volumeMounts: [{name: data, mountPath: /data}]
          volumes: [{name: data, emptyDir: {}}]
