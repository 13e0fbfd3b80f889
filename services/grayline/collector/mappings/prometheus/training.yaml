# What a training loop exports about itself.

- component: "{job_id}"
  metrics:
    training_step_seconds: step_seconds
