image:
  repository: grayline
  # The chart's appVersion when empty.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

tls:
  # Each server then needs a Secret with tls.crt, tls.key and ca.crt: see `tlsSecretName` below.
  # false sends tokens and approvals unencrypted, which suits only a network that encrypts by other means.
  enabled: true

# grayline's own settings (docs/configuration.md). Wherever they take a path, give a reference:
#   {secretName: NAME, key: KEY} or {configMapName: NAME, key: KEY}
# A secret is always {file: {secretName: NAME, key: KEY}}. A service is given only the settings and keys it uses.
settings:
  kafka:
    # Required: brokers as host:port, separated by commas.
    bootstrap: ""
  postgres:
    dsn: {file: {secretName: grayline, key: postgres-dsn}}
  dedup:
    read_token: {file: {secretName: grayline, key: dedup-read-token}}
    service_token: {file: {secretName: grayline, key: dedup-service-token}}
  remediation:
    read_token: {file: {secretName: grayline, key: remediation-read-token}}
    service_token: {file: {secretName: grayline, key: remediation-service-token}}
    signing_key: {file: {secretName: grayline-changes, key: signing-key}}
  actuator:
    public_key: {file: {secretName: grayline-changes, key: public-key}}
    service_token: {file: {secretName: grayline-changes, key: actuator-service-token}}

# Each also takes podAnnotations, podLabels, nodeSelector, tolerations, affinity, priorityClassName, service.type,
# service.annotations, and tlsSecretName, which defaults to the service's name and -tls: grayline-dedup-tls.
services:
  collector:
    enabled: true
    # The number of shards: each replica reads its share of the devices.
    replicas: 1
    resources: {requests: {cpu: 500m, memory: 512Mi}, limits: {memory: 2Gi}}
  processor:
    enabled: true
    # More than settings.kafka.partitions would sit idle.
    replicas: 1
    resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {memory: 4Gi}}
  dedup:
    enabled: true
    replicas: 1
    resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
  chatops:
    enabled: true
    replicas: 1
    resources: {requests: {cpu: 50m, memory: 128Mi}, limits: {memory: 512Mi}}
  # Without these two, nothing can change a switch.
  remediation:
    enabled: false
    replicas: 1
    resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
  actuator:
    enabled: false
    replicas: 1
    resources: {requests: {cpu: 50m, memory: 128Mi}, limits: {memory: 512Mi}}
