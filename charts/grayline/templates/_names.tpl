{{/* Takes the root. Short enough that a StatefulSet's revision label stays within 63 characters. */}}
{{- define "grayline.base" -}}
{{- $base := ternary .Release.Name (printf "%s-grayline" .Release.Name) (contains "grayline" .Release.Name) -}}
{{- if gt (len $base) 38 -}}
{{- $base = printf "%s-%s" (trunc 31 $base | trimSuffix "-") (sha256sum $base | trunc 6) -}}
{{- end -}}
{{ $base }}
{{- end }}

{{/* The rest take (dict "root" $ "name" NAME). */}}

{{- define "grayline.name" -}}
{{ include "grayline.base" .root }}-{{ .name }}
{{- end }}

{{- define "grayline.namespace" -}}
{{ dig .name "namespace" .root.Release.Namespace .root.Values.services }}
{{- end }}

{{- define "grayline.host" -}}
{{ include "grayline.name" . }}.{{ .root.Release.Namespace }}.svc{{ with .root.Values.cluster.domain }}.{{ . }}{{ end }}
{{- end }}

{{- define "grayline.tlsSecret" -}}
{{ dig .name "tlsSecretName" (printf "%s-tls" (include "grayline.name" .)) .root.Values.services }}
{{- end }}

{{/* The service that does NAME's work. */}}
{{- define "grayline.provider" -}}
{{ ternary "simulator" .name (and .root.Values.services.simulator.enabled (has .name (list "collector" "actuator"))) }}
{{- end }}

{{- define "grayline.selector" -}}
app.kubernetes.io/name: grayline
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .name }}
{{- end }}

{{- define "grayline.labels" -}}
{{ include "grayline.selector" . }}
app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .root.Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .root.Chart.Name .root.Chart.Version | replace "+" "_" }}
{{- end }}

{{/* Also takes "suffix", "namespace", "labels" and "annotations". */}}
{{- define "grayline.metadata" -}}
metadata:
  name: {{ include "grayline.name" . }}{{ with .suffix }}-{{ . }}{{ end }}
  namespace: {{ .namespace | default (include "grayline.namespace" .) | quote }}
  labels:
    {{- merge (include "grayline.labels" . | fromYaml) (.labels | default dict) | toYaml | nindent 4 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
