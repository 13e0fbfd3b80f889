{{- define "grayline.pod" -}}
{{- $image := .root.Values.image -}}
metadata:
  labels:
    {{- merge (include "grayline.labels" . | fromYaml) (.values.podLabels | default dict) | toYaml | nindent 4 }}
  annotations:
    {{- merge (dict "checksum/settings" (sha256sum .settings)) (.values.podAnnotations | default dict) | toYaml | nindent 4 }}
spec:
  serviceAccountName: {{ include "grayline.name" . }}
  automountServiceAccountToken: false
  enableServiceLinks: false
  {{- with .root.Values.imagePullSecrets }}
  imagePullSecrets:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- with pick .values "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    fsGroup: 10001
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: {{ .name }}
      image: {{ printf "%s:%s" $image.repository ($image.tag | default .root.Chart.AppVersion) | quote }}
      imagePullPolicy: {{ $image.pullPolicy }}
      args: [run, {{ .name }}, --config, /etc/grayline/settings.yaml]
      {{- if .traits.sharded }}
      env:
        - name: GRAYLINE_{{ upper .name }}__SHARD
          valueFrom:
            fieldRef:
              fieldPath: metadata.labels['apps.kubernetes.io/pod-index']
      {{- end }}
      ports:
        - {name: health, containerPort: 8080}
        {{- range .ports }}
        - {name: {{ .name }}, containerPort: {{ .port }}, protocol: {{ .protocol }}}
        {{- end }}
      startupProbe:
        httpGet: {path: /healthz, port: health}
        periodSeconds: 2
        failureThreshold: 90
      livenessProbe:
        httpGet: {path: /healthz, port: health}
        timeoutSeconds: 5
        failureThreshold: 6
      readinessProbe:
        httpGet: {path: /readyz, port: health}
        timeoutSeconds: 5
      resources:
        {{- toYaml .values.resources | nindent 8 }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: settings, mountPath: /etc/grayline, readOnly: true}
        - {name: tmp, mountPath: /tmp}
  volumes:
    - name: settings
      projected:
        # 0440: readable through fsGroup alone.
        defaultMode: 288
        sources:
          - configMap:
              name: {{ include "grayline.name" . }}
          {{- range .sources }}
          - {{ toJson . }}
          {{- end }}
    - name: tmp
      emptyDir: {sizeLimit: 64Mi}
{{- end }}
