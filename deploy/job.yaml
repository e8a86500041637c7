# One run with three shards, each on its own node. It needs Kubernetes 1.29 or newer; docs/several-machines.md has the steps.
apiVersion: v1
kind: ConfigMap
metadata:
  name: ackbench-plan
data:
  # The keys are the flags of ackbench run. Rates are totals; partitions and producers are per machine.
  plan.yaml: |
    rate: [max, 50%]
    warmup: 5s
    duration: 20s
    repeat: 3
---
apiVersion: batch/v1
kind: Job
metadata:
  # The name is also the run id, so each run needs a new one.
  name: ackbench-1
spec:
  completionMode: Indexed
  # completions, parallelism and the N of --shard below must all be the number of machines.
  completions: 3
  parallelism: 3
  # No retries. Unlike backoffLimit, this keeps the other pods running, so that they report which shard failed.
  backoffLimitPerIndex: 0
  # Keep it above the time that --dry-run gives for the plan.
  activeDeadlineSeconds: 3600
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ackbench
    spec:
      restartPolicy: Never
      # Time to remove a trial's topics after SIGTERM.
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      enableServiceLinks: false
      affinity:
        # Two generators on one node would share its network card.
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: ackbench
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: ackbench
          image: registry.example/ackbench:latest # the image that you built from the Dockerfile
          args:
            - run
            - --shard=$(JOB_COMPLETION_INDEX)/3
            - --run-id=$(RUN_ID)
            - --shard-wait=5m
            - --command-config=/kafka/client.properties
            - --plan=/plan/plan.yaml
            - --out=/results/$(RUN_ID)
            - --yes
          env:
            - name: RUN_ID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['batch.kubernetes.io/job-name']
          resources:
            # No CPU limit: throttling would show up as the cluster's latency.
            requests:
              cpu: "2"
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: kafka, mountPath: /kafka, readOnly: true }
            - { name: plan, mountPath: /plan, readOnly: true }
            - { name: results, mountPath: /results }
      volumes:
        - name: kafka
          secret:
            secretName: ackbench-kafka
        - name: plan
          configMap:
            name: ackbench-plan
        - name: results
          emptyDir: {}
