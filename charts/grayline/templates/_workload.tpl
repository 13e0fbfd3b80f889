{{- define "grayline.workload" -}}
{{- $scaled := dig "autoscaling" "enabled" false .values }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "grayline.metadata" . }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: ConfigMap
{{ include "grayline.metadata" . }}
data:
  {{- toYaml .files | nindent 2 }}
---
apiVersion: apps/v1
kind: {{ .workload }}
{{ include "grayline.metadata" . }}
spec:
  {{- if eq .workload "DaemonSet" }}
  updateStrategy: {rollingUpdate: {maxUnavailable: 10%}}
  {{- else if not $scaled }}
  replicas: {{ .values.replicas | default 1 }}
  {{- end }}
  {{- if or .traits.replaces .values.backups }}
  # Two would be two fabrics with the same names, or want one volume.
  strategy: {type: Recreate}
  {{- else if eq .workload "Deployment" }}
  strategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}
  {{- end }}
  {{- if eq .workload "StatefulSet" }}
  serviceName: {{ include "grayline.name" (dict "root" .root "name" "metrics") }}
  podManagementPolicy: Parallel
  {{- if .values.spool.persistent }}
  volumeClaimTemplates:
    - metadata: {name: spool}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ .values.spool.gibibytes }}Gi}}
        {{- with .values.spool.storageClass }}
        storageClassName: {{ . }}
        {{- end }}
  {{- end }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "grayline.selector" . | nindent 6 }}
  template:
    {{- include "grayline.pod" . | nindent 4 }}
{{- with .values.backups }}
---
apiVersion: v1
kind: PersistentVolumeClaim
{{ include "grayline.metadata" (dict "root" $.root "name" $.name "annotations" (dict "helm.sh/resource-policy" "keep")) }}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: {{ .gibibytes }}Gi}}
  {{- with .storageClass }}
  storageClassName: {{ . }}
  {{- end }}
{{- end }}
{{- if .values.replicas }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "grayline.metadata" . }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "grayline.selector" . | nindent 6 }}
{{- end }}
{{- if $scaled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
{{ include "grayline.metadata" . }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "grayline.name" . }}}
  minReplicas: {{ .values.replicas }}
  maxReplicas: {{ .values.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: {{ .values.autoscaling.cpuPercent | default 75 }}}}
  # Each change of size rebalances a consumer group.
  behavior:
    scaleUp: {stabilizationWindowSeconds: 120}
    scaleDown: {stabilizationWindowSeconds: 900}
{{- end }}
{{- end }}

{{/* The release's own database does not exist before it is installed. Its services then migrate it as they start. */}}
{{- define "grayline.hook" -}}
{{- $events := ternary "pre-upgrade" "pre-install,pre-upgrade" .root.Values.cloudnativePg.enabled }}
{{- $hook := dict "helm.sh/hook" $events "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
---
apiVersion: v1
kind: ConfigMap
{{ include "grayline.metadata" (dict "root" .root "name" .name "annotations" (merge (dict "helm.sh/hook-weight" "-1") $hook)) }}
data:
  {{- toYaml .files | nindent 2 }}
---
apiVersion: batch/v1
kind: Job
{{ include "grayline.metadata" (dict "root" .root "name" .name "annotations" $hook) }}
spec:
  backoffLimit: 2
  template:
    {{- include "grayline.pod" . | nindent 4 }}
{{- end }}
