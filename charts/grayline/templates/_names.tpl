{{/* These take (dict "root" $ "name" SERVICE). */}}

{{/* Short enough that a StatefulSet's revision label stays within 63 characters. */}}
{{- define "grayline.name" -}}
{{- $release := .root.Release.Name -}}
{{- $base := ternary $release (printf "%s-grayline" $release) (contains "grayline" $release) -}}
{{- if gt (len $base) 38 -}}
{{- $base = printf "%s-%s" (trunc 31 $base | trimSuffix "-") (sha256sum $base | trunc 6) -}}
{{- end -}}
{{ $base }}-{{ .name }}
{{- end }}

{{- define "grayline.host" -}}
{{ include "grayline.name" . }}.{{ .root.Release.Namespace }}.svc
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

{{- define "grayline.metadata" -}}
name: {{ include "grayline.name" . }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "grayline.labels" . | nindent 2 }}
{{- end }}
