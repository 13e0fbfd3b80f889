{{- if .Values.strimzi.enabled }}
{{- $own := .Values.strimzi }}
{{- $catalogue := .Files.Get "kafka.yaml" | fromYaml }}
{{- $prefix := dig "kafka" "prefix" "grayline" .Values.settings }}
{{- $cluster := include "grayline.base" $ }}
{{- $copies := min 3 $own.replicas }}
{{- $member := dict "root" $ "name" "kafka" "labels" (dict "strimzi.io/cluster" $cluster) }}
{{- /* Deleting any of these would delete data. */}}
{{- $kept := dict "annotations" (dict "helm.sh/resource-policy" "keep") }}
apiVersion: kafka.strimzi.io/v1
kind: Kafka
metadata:
  name: {{ $cluster }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "grayline.labels" $member | nindent 4 }}
  {{- toYaml $kept | nindent 2 }}
spec:
  kafka:
    listeners:
      - {name: tls, port: 9093, type: internal, tls: true, authentication: {type: scram-sha-512}}
      {{- range $own.extraListeners }}
      - {{ toJson . }}
      {{- end }}
    authorization: {type: simple}
    config:
      auto.create.topics.enable: false
      default.replication.factor: {{ $copies }}
      offsets.topic.replication.factor: {{ $copies }}
      min.insync.replicas: {{ max 1 (sub $copies 1) }}
  entityOperator: {topicOperator: {}, userOperator: {}}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaNodePool
{{ include "grayline.metadata" (merge (dict "name" "nodes") $kept $member) }}
spec:
  replicas: {{ $own.replicas }}
  roles: [broker, controller]
  resources: {{ toJson $own.resources }}
  storage:
    type: jbod
    volumes:
      - id: 0
        type: persistent-claim
        kraftMetadata: shared
        size: {{ $own.storage.size }}
        {{- with $own.storage.storageClass }}
        class: {{ . }}
        {{- end }}
{{- range $name, $topic := $catalogue.topics }}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
{{ include "grayline.metadata" (merge (dict "suffix" $name) $kept $member) }}
spec:
  topicName: {{ printf "%s.%s" $prefix $name | quote }}
  partitions: {{ ternary (dig "kafka" "partitions" 4 $.Values.settings) $topic.partitions (kindIs "string" $topic.partitions) }}
  replicas: {{ $copies }}
  config: {{ toJson $topic.config }}
{{- end }}

{{- $users := dict }}
{{- range $name, $traits := .Files.Get "services.yaml" | fromYaml }}
  {{- $grants := get $catalogue.services ($traits.replaces | default (list $name) | first) }}
  {{- if and $grants (get $.Values.services $name).enabled (ne $name "migrate") }}{{ $_ := set $users $name $grants }}{{ end }}
{{- end }}
{{- range $own.subscribers }}{{ $_ := set $users (printf "reader-%s" .) $catalogue.subscriber }}{{ end }}
{{- range $name, $grants := $users }}
{{- $user := dict "root" $ "name" $name "labels" $member.labels }}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
{{ include "grayline.metadata" $user }}
spec:
  authentication: {type: scram-sha-512}
  authorization:
    type: simple
    acls:
      {{- range $grants }}
      - resource: {type: {{ .resource }}, name: {{ printf "%s.%s" $prefix .name | quote }}, patternType: {{ trimSuffix "ed" .pattern }}}
        operations: {{ toJson .operations }}
      {{- end }}
      {{- if hasPrefix "reader-" $name }}
      - resource: {type: group, name: "{{ include "grayline.name" $user }}.", patternType: prefix}
        operations: [Read]
      {{- end }}
{{- end }}
{{- end }}
