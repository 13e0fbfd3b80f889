{{- $metrics := dict "root" $ "name" "metrics" -}}
apiVersion: v1
kind: Service
{{ include "grayline.metadata" (dict "root" $ "name" "metrics" "labels" (dict "grayline/job" (include "grayline.base" $))) }}
spec:
  clusterIP: None
  # A pod that is not ready has the most to say.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: grayline
    app.kubernetes.io/instance: {{ .Release.Name | quote }}
  ports:
    - {name: health, port: 8080, targetPort: health}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "grayline.metadata" (dict "root" $ "name" "metrics" "labels" .Values.monitoring.labels) }}
spec:
  jobLabel: grayline/job
  selector:
    matchLabels:
      {{- include "grayline.selector" $metrics | nindent 6 }}
  endpoints:
    - {port: health, path: /metrics, interval: 15s}
{{- end }}
{{- if .Values.monitoring.rules }}
{{- $ours := printf `job="%s",namespace="%s"` (include "grayline.base" $) .Release.Namespace }}
{{- $group := .Files.Get "monitoring/alerts.yaml" | replace `job="grayline"` $ours | fromYaml | dig "groups" list | first }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "grayline.metadata" (dict "root" $ "name" "alerts" "labels" .Values.monitoring.labels) }}
spec:
  groups:
    - name: {{ $group.name }}
      rules:
        {{- range $group.rules }}
        {{- if dig (.labels.component | default "") "enabled" true $.Values.services }}
        {{- /* Sums drop these two, and without them two releases' alerts would be one. */}}
        {{- $_ := merge .labels (dict "namespace" $.Release.Namespace "job" (include "grayline.base" $)) }}
        - {{ toJson . }}
        {{- end }}
        {{- end }}
{{- end }}
{{- if .Values.monitoring.dashboards }}
---
apiVersion: v1
kind: ConfigMap
{{ include "grayline.metadata" (dict "root" $ "name" "dashboards" "labels" (dict "grafana_dashboard" "1")) }}
data:
  {{- (.Files.Glob "monitoring/*.json").AsConfig | nindent 2 }}
{{- end }}
