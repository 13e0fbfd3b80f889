{{/* One service's settings as JSON, with references still in them. */}}
{{- define "grayline.settings" -}}
{{- $root := .root -}}
{{- $given := deepCopy $root.Values.settings -}}
{{- $own := dict -}}
{{- range .traits.reads -}}
  {{- $keys := splitList "." . -}}
  {{- with get $given (first $keys) -}}
    {{- $part := ternary . (pick . (last $keys)) (eq (len $keys) 1) -}}
    {{- $_ := set $own (first $keys) $part -}}
  {{- end -}}
{{- end -}}

{{- $rpc := dict -}}
{{- range .traits.calls -}}
  {{- $address := printf "%s:%v" (include "grayline.host" (dict "root" $root "name" .)) (get $.catalogue .).rpc -}}
  {{- $_ := set $rpc . (dict "address" $address) -}}
{{- end -}}
{{- with .traits.rpc -}}
  {{- $address := printf "%s:%v" (include "grayline.host" $) . -}}
  {{- $_ := set $rpc $.name (dict "address" $address "listen" (printf "0.0.0.0:%v" .)) -}}
{{- end -}}
{{- $webhook := dict -}}
{{- with .traits.webhook -}}
  {{- $_ := set $webhook "listen" (printf "0.0.0.0:%v" .) -}}
{{- end -}}

{{- if $root.Values.tls.enabled -}}
  {{- $secret := .values.tlsSecretName | default (printf "%s-tls" (include "grayline.name" .)) -}}
  {{- $server := dict "cert_file" (dict "secretName" $secret "key" "tls.crt") "key_file" (dict "secretName" $secret "key" "tls.key") -}}
  {{- if .traits.rpc }}{{ $_ := set $rpc "server_tls" $server }}{{ end -}}
  {{- if .traits.calls }}{{ $_ := set $rpc "client_tls" (dict "ca_file" (dict "secretName" $secret "key" "ca.crt")) }}{{ end -}}
  {{- if $webhook }}{{ $_ := set $webhook "server_tls" $server }}{{ end -}}
{{- else -}}
  {{- if $rpc }}{{ $_ := set $rpc "allow_plaintext" true }}{{ end -}}
  {{- if $webhook }}{{ $_ := set $webhook "allow_plaintext" true }}{{ end -}}
{{- end -}}

{{- if $rpc }}{{ $_ := set $own "rpc" $rpc }}{{ end -}}
{{- if $webhook }}{{ $_ := set $own .name (merge $webhook (get $own .name | default dict)) }}{{ end -}}
{{- if .traits.sharded -}}
  {{- $_ := set $own .name (merge (dict "shards" .values.replicas) (get $own .name | default dict)) -}}
{{- end -}}
{{- $_ := set $own "health" (dict "listen" "0.0.0.0:8080") -}}
{{- toJson $own -}}
{{- end }}

{{/*
Takes (dict "value" ANY "sources" DICT) and gives {"value": ...} as JSON, with each reference replaced by the path of
its file. It adds to `sources`, by path, the projection that puts the file there.
*/}}
{{- define "grayline.resolve" -}}
{{- $value := .value -}}
{{- if kindIs "slice" .value -}}
  {{- $value = list -}}
  {{- range .value -}}
    {{- $value = append $value (include "grayline.resolve" (dict "value" . "sources" $.sources) | fromJson).value -}}
  {{- end -}}
{{- else if kindIs "map" .value -}}
  {{- if and (kindIs "string" .value.key) (or .value.secretName .value.configMapName) -}}
    {{- $kind := ternary "secret" "configMap" (hasKey .value "secretName") -}}
    {{- $name := .value.secretName | default .value.configMapName -}}
    {{- $path := printf "%s/%s/%s" (lower $kind) $name .value.key -}}
    {{- $_ := set .sources $path (dict $kind (dict "name" $name "items" (list (dict "key" .value.key "path" $path)))) -}}
    {{- $value = printf "/etc/grayline/%s" $path -}}
  {{- else -}}
    {{- $value = dict -}}
    {{- range $key, $item := .value -}}
      {{- $_ := set $value $key (include "grayline.resolve" (dict "value" $item "sources" $.sources) | fromJson).value -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- toJson (dict "value" $value) -}}
{{- end }}
