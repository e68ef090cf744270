{% set home = grains['home'] %}

home-page:
  file.managed:
    - name: {{ (home ~ '/www/index.html') | json }}
    - source: salt://web/files/index.html
    - template: jinja
    - makedirs: True

web-config:
  ini.options_present:
    - name: {{ (home ~ '/web.ini') | json }}
    - sections:
        server:
          port: {{ pillar['site']['port'] }}
          workers: {{ pillar['site']['workers'] }}

compress-pages:
  cmd.run:
    - name: gzip -kfv index.html
    - cwd: {{ (home ~ '/www') | json }}
    - onchanges:
      - file: home-page
