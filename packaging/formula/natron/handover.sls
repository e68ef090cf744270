# Apply with Natron. Salt stops first, and only then does Natron take up its schedules, beacons and reactors.
{%- from 'natron/map.jinja' import natron %}
{%- for role in ('minion', 'master') if salt['file.file_exists'](natron.config ~ '/' ~ role ~ '.d/beside-salt.conf') %}

salt-{{ role }}-stopped:
  service.dead:
    - name: {{ natron.services['salt_' ~ role] }}
    - enable: false

natron-{{ role }}-handed-over:
  file.managed:
    - name: {{ natron.config }}/{{ role }}.d/handover.conf
    - contents: 'handover: true'
    - require:
      - service: salt-{{ role }}-stopped
  service.running:
    - name: {{ natron.services[role] }}
    - watch:
      - file: natron-{{ role }}-handed-over
{%- endfor %}
