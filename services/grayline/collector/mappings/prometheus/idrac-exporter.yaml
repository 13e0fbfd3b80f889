# idrac_exporter. Its health values are the catalogue's: 0 OK, 1 warning, 2 critical.

- component: "{name}"
  metrics:
    idrac_sensors_temperature: sensor_temperature
    idrac_power_control_consumed_watts: sensor_power
    idrac_sensors_fan_health: sensor_health

- component: "psu{id}"
  metrics:
    idrac_power_supply_input_watts: sensor_power
    idrac_power_supply_health: sensor_health

- component: system
  metrics:
    idrac_system_health: sensor_health
