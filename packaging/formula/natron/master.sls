# A Natron master beside Salt's, on Salt's config. What acts on its own stays off until natron.handover.
{%- from 'natron/map.jinja' import natron %}
{%- set settings = {'inherit': natron.salt_config, 'ret_port': natron.port} %}

include:
  - natron.package

natron-master-config:
  file.managed:
    - name: {{ natron.config }}/master.d/beside-salt.conf
    - contents: {{ salt['slsutil.merge'](settings, natron.master) | json | json }}
    - mode: '0600'
    - makedirs: true
    - dir_mode: '0755'
    - show_changes: false
    - require:
      - pkg: natron-package

natron-master-service:
  service.running:
    - name: {{ natron.services.master }}
    - enable: true
    - watch:
      - file: natron-master-config
