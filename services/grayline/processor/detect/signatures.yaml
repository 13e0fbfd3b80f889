# Log lines with a known meaning. The first entry that matches wins.
#
#   contains  a literal that the line must hold; only then is the pattern tried
#   pattern   a regular expression whose named groups become the event's fields
#   fields    further, fixed fields

- {name: link_state, contains: oper state set, pattern: 'Port (?P<port>\S+) oper state set from (?:up to (?=down)|\w+ to (?=up))(?P<state>up|down)'}
- {name: link_state, contains: Set operation status, pattern: 'Set operation status (?P<state>UP|DOWN) to host interface (?P<port>\S+)'}
- {name: link_state, contains: setting kernel carrier, pattern: '(?P<port>\S+): setting kernel carrier: (?P<state>up|down)'}
- {name: link_state, contains: 'libnl: ', pattern: 'libnl: (?P<port>[^,\s]+), family \d+, ifi \d+, oper (?P<state>up|down)'}
- {name: link_state, contains: NIC Link is, pattern: '(?P<port>[^\s:]+):? NIC Link is (?P<state>Up|Down)'}
- {name: link_state, contains: ': Link ', pattern: 'mlx\d_\w+ \S+ (?P<port>[^\s:]+): Link (?P<state>up|down)'}
- {name: link_state, contains: changed state to, pattern: 'LINK-\d-\w+ ?: Interface (?P<port>[^,\s]+), changed state to (?:Administratively )?(?P<state>[Uu]p|[Dd]own)'}

- name: session_state
  contains: ADJCHANGE
  pattern: 'ADJCHANGE ?: neighbor (?P<peer>[^\s(]+)(?:\((?P<peer_name>[^)]*)\))?(?: in vrf \S+)? (?P<state>Up|Down)\b(?:.*\(AS: (?P<asn>\d+)\))?'

- {name: boot, contains: Linux version, pattern: '^(?:\[ *0\.\d+\] )?Linux version \d'}
- {name: kernel_crash, contains: 'BUG: ', pattern: 'BUG: (?:unable to handle (?:kernel|page fault)|kernel NULL pointer dereference)'}
- {name: kernel_crash, contains: 'Oops: ', pattern: 'Oops: [0-9a-f]{4} \[#\d+\]'}
- {name: kernel_crash, contains: Kernel panic, pattern: 'Kernel panic - not syncing'}
- {name: daemon_crash, contains: exited unexpectedly, pattern: 'Process ''(?P<daemon>[^'']+)'' exited unexpectedly'}
- {name: daemon_crash, contains: Syncd stopped, pattern: 'Syncd stopped', fields: {daemon: syncd}}
- {name: daemon_crash, contains: cl-support for core files, pattern: 'core files "?(?P<daemon>[\w-]+)\.\d+'}
- {name: daemon_crash, contains: state -> down, pattern: '(?P<daemon>\w+) state -> down : read returned EOF'}
