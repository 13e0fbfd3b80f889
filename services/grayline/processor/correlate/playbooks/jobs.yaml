kinds:
  gpu_thermal:
    team: compute
    recommendations:
      relieve:
        - Drain the host at the job's next checkpoint; the whole job runs at the pace of {cause}.
      fix:
        - Repair its cooling by reseating the heat sink or cold plate, or replacing the fan or the module.
      investigate:
        - Read its throttle reasons and the chassis fan speeds and inlet temperature.
    runbook:
      - Confirm with `nvidia-smi -q -d TEMPERATURE,PERFORMANCE` or `amd-smi metric` that {cause} alone is hot.
      - Check the airflow or coolant flow at its position.
      - After the repair, run a burn-in and compare it with its siblings.

  nvlink_degraded:
    team: compute
    recommendations:
      relieve:
        - Drain the host at the job's next checkpoint; collectives within it run at the pace of {cause}.
      fix:
        - Reset the GPU so that its links train again; reseat or replace the module if it recurs.
      investigate:
        - Read the state and error counters of each link to find the failing one.
    runbook:
      - Run `nvidia-smi nvlink -s` and `-e`, or `amd-smi xgmi`, and compare {cause} with its siblings.
      - Reset the GPU, and run a bandwidth test between all pairs.
      - Return the host only if every pair reaches full bandwidth.

  job_slowdown:
    team: compute
    recommendations:
      relieve:
        - If a host is named, restart the job from its last checkpoint without that host.
      fix:
        - Repair what holds the straggler back, or the input pipeline or storage if all ranks are slow.
      investigate:
        - Profile one step on the slowest rank and on a typical one.
    runbook:
      - Ask the job's owner whether its work changed at that time.
      - On the straggler, look for another process, a low clock or a starved data loader.
      - If steps follow pauses or marks, look at the job's placement and its neighbours' traffic.

  job_stalled:
    team: compute
    recommendations:
      relieve:
        - Take stack traces from every rank, then restart the job from its last checkpoint.
      fix:
        - Set a collective time-out, so that a hang ends the job instead of holding its GPUs.
      investigate:
        - Find the rank that is not in the same collective as the others.
    runbook:
      - The ranks that report a time-out are the ones waiting. Look at the one that does not.
      - Dump the stacks with `py-spy`, or read the NCCL flight recorder, before killing anything.
      - Restart without the named host, if there is one, and test that host on its own.

  job_failed:
    team: compute
    recommendations:
      relieve:
        - Restart the job from its last checkpoint, without the named host if there is one.
      fix:
        - Fix the first error in the job's output; the later ones follow from it.
      investigate:
        - Sort the errors of all ranks by time and read the earliest.
    runbook:
      - No hardware or network fault was found, so start with the job's own output.
      - If the same host fails first again, drain and test it.

look_alikes:
  gpu_heat:
    metrics: [gpu_heat_excess]
    clear: It is no hotter than its siblings, so throttling does not explain it.
    suspect: It is also hotter than its siblings.
    missing: Its temperature cannot be compared with its siblings', so throttling cannot be excluded.
