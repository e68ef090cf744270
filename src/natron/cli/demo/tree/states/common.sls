motd:
  file.managed:
    - name: {{ (grains['home'] ~ '/motd') | json }}
    - contents: {{ grains['id'] }} is a {{ grains['role'] }} server of {{ pillar['site']['name'] }}.
    - makedirs: True
