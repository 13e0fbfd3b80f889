"""The causes that a fault can turn on. The model works out every consequence."""

import numpy as np

from grayline.simulator.fabric import Fabric, Flags, Floats


class Conditions:
    """Healthy when built. It is rebuilt at each step, so a fault has nothing to undo when it clears."""

    def __init__(self, fabric: Fabric) -> None:
        ports, hosts, shape = len(fabric.ports), len(fabric.hosts), fabric.shape

        # By device.
        self.powered: Flags = np.ones(len(fabric.devices), dtype=bool)
        self.reporting: Flags = np.ones(len(fabric.devices), dtype=bool)

        # By port. For the first three, the worse end decides for the link.
        self.cable_intact: Flags = np.ones(ports, dtype=bool)
        self.bgp_working: Flags = np.ones(ports, dtype=bool)
        self.speed_share: Floats = np.ones(ports)
        self.light_loss_db: Floats = np.zeros(ports)
        self.corrupt_share: Floats = np.zeros(ports)  # of frames received
        self.discard_share: Floats = np.zeros(ports)  # of frames to send
        self.pause_share: Floats = np.zeros(ports)  # of time for which the port stops its peer
        self.extra_load: Floats = np.zeros(ports)  # sent on top of the jobs' traffic, as a share of line rate
        self.ecmp_weight: Floats = np.ones(ports)

        # By NIC: messages a second that find no receive buffer.
        self.starved_per_second: Floats = np.zeros(fabric.nic_count)

        # By host, then GPU or drive.
        self.host_slowdown: Floats = np.ones(hosts)
        self.gpu_extra_celsius: Floats = np.zeros((hosts, shape.gpus_per_host))
        self.nvlink_share: Floats = np.ones((hosts, shape.gpus_per_host))
        self.drive_alive: Flags = np.ones((hosts, shape.drives_per_host), dtype=bool)
        self.drive_slowdown: Floats = np.ones((hosts, shape.drives_per_host))
