# Dell Enterprise SONiC's additions to OpenConfig.

- under: /qos/interfaces/interface[interface-id=port]/output/queues/queue[name=index]/state
  metrics:
    watermark: "queue_watermark:{index}"
