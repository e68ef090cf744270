{%- from 'natron/map.jinja' import natron %}

natron-package:
  pkg.installed:
    {%- if natron.deb %}
    - sources:
      - natron: {{ natron.deb | json }}
    {%- else %}
    - name: natron
    {%- endif %}
