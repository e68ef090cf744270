# Apply with Natron. The reverse of natron.handover.
{%- from 'natron/map.jinja' import natron %}
{%- for role in ('master', 'minion') if salt['file.file_exists'](natron.config ~ '/' ~ role ~ '.d/beside-salt.conf') %}

natron-{{ role }}-handed-back:
  file.absent:
    - name: {{ natron.config }}/{{ role }}.d/handover.conf
  service.running:
    - name: {{ natron.services[role] }}
    - watch:
      - file: natron-{{ role }}-handed-back

salt-{{ role }}-started:
  service.running:
    - name: {{ natron.services['salt_' ~ role] }}
    - enable: true
    - require:
      - service: natron-{{ role }}-handed-back
{%- endfor %}
