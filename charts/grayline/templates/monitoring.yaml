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
