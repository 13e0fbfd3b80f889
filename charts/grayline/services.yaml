# What the templates know about each service. It is not a value, so no release can widen what a service is given.
#   reads:   the sections, or single settings, that it gets
#   rpc:     the port of its gRPC server
#   webhook: the port of its approval webhook
#   calls:   the gRPC servers that it dials
#   sharded: a StatefulSet whose ordinal is its shard
collector:
  reads: [kafka, tracing, detection, collector]
  sharded: true
processor:
  reads: [kafka, postgres, tracing, detection, processor]
dedup:
  reads: [kafka, postgres, tracing, detection, dedup]
  rpc: 7401
remediation:
  reads: [kafka, postgres, tracing, remediation, dedup.service_token, actuator.service_token]
  rpc: 7402
  calls: [dedup, actuator]
actuator:
  reads: [postgres, tracing, actuator]
  rpc: 7403
chatops:
  reads: [kafka, postgres, tracing, chatops, remediation.service_token, dedup.operators]
  webhook: 7404
  calls: [remediation, dedup]
