# Readings in different units, one JSON record per machine and moment:
#   {"machine": "press-4", "at": "2026-03-01T08:00:00Z",
#    "readings": {"temperature_c": 71.5, "pressure_pa": 203400, "vibration_g": 0.031, "rpm": 1480}}
#
#   shoal run -c config/sensors.yaml
kafka:
  bootstrap.servers: localhost:9092
input:
  topic: sensors
  # Units need not match: each feature is scaled by its own range.
  # A null or absent reading is fine. The record is matched on the others.
  fields:
    - readings.temperature_c
    - readings.pressure_pa
    - readings.vibration_g
    - readings.rpm
  # The time of the reading, so that a backlog ages as it would have live.
  time: at
  # Each machine has its own modes and outliers. The producer must use it as the record's key.
  group_by: machine
groups:
  # A machine that has sent nothing for this long is forgotten.
  idle: 30d
clustering:
  # A state that is not seen for three horizons expires. It regains its id when it comes back.
  horizon: 1h
output:
  # A cluster and an outlier score for each record, in shoal-sensors.assignments.
  assignments: true
