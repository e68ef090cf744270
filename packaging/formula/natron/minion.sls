# A Natron minion beside Salt's, on Salt's config. What acts on its own stays off until natron.handover.
{%- from 'natron/map.jinja' import natron %}
{%- set settings = {'inherit': natron.salt_config, 'id': grains.id, 'master_port': natron.port, 'master_finger': none} %}

include:
  - natron.package

natron-minion-config:
  file.managed:
    - name: {{ natron.config }}/minion.d/beside-salt.conf
    - contents: {{ salt['slsutil.merge'](settings, natron.minion) | json | json }}
    - mode: '0600'
    - makedirs: true
    - dir_mode: '0755'
    - show_changes: false
    - require:
      - pkg: natron-package

natron-minion-service:
  service.running:
    - name: {{ natron.services.minion }}
    - enable: true
    - watch:
      - file: natron-minion-config
