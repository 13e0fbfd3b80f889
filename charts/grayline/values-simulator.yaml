# A first try with no hardware: a simulated fabric that keeps failing, on a small Kafka and PostgreSQL of its own.
# Needs the Strimzi and CloudNativePG operators, and `grayline secrets --namespace NAMESPACE --person oncall`.
strimzi: {enabled: true, replicas: 1, storage: {size: 10Gi}, resources: {requests: {cpu: 250m, memory: 1Gi}}}
cloudnativePg: {enabled: true, replicas: 1, storage: {size: 2Gi}, resources: {requests: {cpu: 100m, memory: 256Mi}}}

settings:
  tracing: {sample_ratio: 1}
  dedup:
    operators:
      oncall: {file: {secretName: grayline-operators, key: oncall}}
  chatops:
    people:
      oncall: {file: {secretName: grayline-people, key: oncall}}
  gateway:
    people:
      oncall: {role: approver, token: {file: {secretName: grayline-sign-in, key: oncall}}}
  remediation:
    policy_file:
      fileContent: |
        version: 1
        dry_run: false
        guards: {min_uplink_share: 0.5}
        verification: {observe_seconds: 10, soak_seconds: 60}
        rules:
          - name: bad-uplinks
            actions: [shut_port]
            when: incident.kind in ["session_down", "link_degraded", "link_flap"]
            approvers: [oncall]
          - name: back-in-service
            actions: [enable_port]
            automatic: true

services:
  simulator: {enabled: true}
  collector: {enabled: false}
  remediation: {enabled: true}
  processor: {resources: {requests: {cpu: 100m, memory: 256Mi}}}
