# When a GPU is out of line with its siblings. `Limit` in model/tuning.py explains the fields.

# Position in the chassis alone sets healthy GPUs up to about nine degrees apart, and more so at higher power.
gpu_heat_excess: {floor: 2, times: 1.1, margin: 3.2, limit: 13}
gpu_link_ratio: {falls: true, floor: 0.91, times: 0.92, limit: 0.75}
# One link of eighteen is 5.6%.
gpu_link_speed_ratio: {falls: true, limit: 0.97}
gpu_link_errors: {floor: 0.02, times: 10, limit: 0.2}
