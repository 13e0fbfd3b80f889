{{- if and .Values.services.actuator.enabled (not .Values.services.remediation.enabled) }}
{{- fail "services.actuator needs services.remediation: without it, write credentials would be mounted for nothing" }}
{{- end }}
{{- $catalogue := .Files.Get "services.yaml" | fromYaml }}
{{- range $name, $traits := $catalogue }}
{{- $values := get $.Values.services $name }}
{{- if $values.enabled }}
{{- $service := dict "root" $ "name" $name "traits" $traits "values" $values "catalogue" $catalogue "sources" dict }}
{{- $unresolved := dict "value" (include "grayline.settings" $service | fromJson) "sources" $service.sources }}
{{- $settings := (include "grayline.resolve" $unresolved | fromJson).value | toYaml }}
{{- /* Helm writes 1e-05, which YAML 1.1 reads as text; 1.0e-05 is a number. */}}
{{- $_ := set $service "settings" (regexReplaceAll `(?m): (\d)(e-\d+)$` $settings ": ${1}.0${2}") }}
{{- $ports := list }}
{{- range $port, $number := pick $traits "rpc" "webhook" }}
{{- $ports = append $ports (dict "name" $port "port" $number "protocol" "TCP") }}
{{- end }}
{{- with dig $name "syslog" "listen" "" $unresolved.value }}
{{- $number := splitList ":" . | last | atoi }}
{{- $ports = append $ports (dict "name" "syslog-udp" "port" $number "protocol" "UDP") }}
{{- $ports = append $ports (dict "name" "syslog-tcp" "port" $number "protocol" "TCP") }}
{{- end }}
{{- $_ := set $service "ports" $ports }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "grayline.metadata" $service | nindent 2 }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "grayline.metadata" $service | nindent 2 }}
data:
  settings.yaml: |
    {{- $service.settings | nindent 4 }}
{{- if $ports }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "grayline.metadata" $service | nindent 2 }}
  {{- with dig "service" "annotations" dict $values }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ dig "service" "type" "ClusterIP" $values }}
  selector:
    {{- include "grayline.selector" $service | nindent 4 }}
  ports:
    {{- range $ports }}
    - {name: {{ .name }}, port: {{ .port }}, targetPort: {{ .name }}, protocol: {{ .protocol }}}
    {{- end }}
{{- end }}
{{- if $traits.sharded }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "grayline.name" $service }}-shards
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "grayline.labels" $service | nindent 4 }}
spec:
  clusterIP: None
  selector:
    {{- include "grayline.selector" $service | nindent 4 }}
{{- end }}
---
apiVersion: apps/v1
kind: {{ if $traits.sharded }}StatefulSet{{ else }}Deployment{{ end }}
metadata:
  {{- include "grayline.metadata" $service | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  {{- if $traits.sharded }}
  serviceName: {{ include "grayline.name" $service }}-shards
  podManagementPolicy: Parallel
  {{- end }}
  selector:
    matchLabels:
      {{- include "grayline.selector" $service | nindent 6 }}
  template:
    {{- include "grayline.pod" $service | nindent 4 }}
{{- end }}
{{- end }}
