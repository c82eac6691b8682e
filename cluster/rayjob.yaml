# kubectl apply --filename cluster/rayjob.yaml
#
# Runs the paper's job on CPU and GPU pods that start from zero, and then removes the cluster. It needs
# KubeRay 1.5.1 or later. Replace each value in capitals.
apiVersion: v1
kind: ServiceAccount
metadata:
  # Every pod runs as this account. KubeRay adds the rights that its autoscaler needs.
  name: raybench
  annotations:
    # On EKS, a role that can use the store, so that no pod holds a key. Elsewhere, remove this.
    eks.amazonaws.com/role-arn: STORE_ROLE_ARN
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: raybench
spec:
  entrypoint: raybench run /opt/raybench/jobs/paper.yaml --store s3://BUCKET/raybench
  shutdownAfterJobFinishes: true
  # Running the same command again resumes the study.
  backoffLimit: 2
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    autoscalerOptions: {version: v2, idleTimeoutSeconds: 300}
    headGroupSpec:
      serviceType: ClusterIP
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          serviceAccountName: raybench
          restartPolicy: Never
          containers:
            - name: head
              image: &image REGISTRY/raybench:VERSION
              # MLFLOW_TRACKING_URI, HF_TOKEN and the AWS variables, as far as you need them:
              # kubectl create secret generic raybench --from-env-file=FILE
              envFrom: &secret
                - secretRef: {name: raybench, optional: true}
              # With these the preflight reads the worker groups, which have no pod yet.
              env:
                - name: RAY_CLUSTER_NAME
                  valueFrom: {fieldRef: {fieldPath: "metadata.labels['ray.io/cluster']"}}
                - name: RAY_CLUSTER_NAMESPACE
                  valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
              resources:
                requests: {cpu: "2", memory: 12Gi}
                limits: {cpu: "2", memory: 12Gi}
    workerGroupSpecs:
      # For making noise and tokenising, which would otherwise start GPU pods.
      - groupName: cpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            serviceAccountName: raybench
            restartPolicy: Never
            containers:
              - name: worker
                image: *image
                envFrom: *secret
                resources:
                  requests: {cpu: "14", memory: 48Gi}
                  limits: {cpu: "14", memory: 48Gi}
      # Kubernetes' own autoscaler chooses the machines, and whether they are spot or on demand.
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            serviceAccountName: raybench
            restartPolicy: Never
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: worker
                image: *image
                envFrom: *secret
                resources:
                  requests: {cpu: "16", memory: 96Gi, nvidia.com/gpu: "4"}
                  limits: {cpu: "16", memory: 96Gi, nvidia.com/gpu: "4"}
