{% set home = grains['home'] %}

schema:
  file.managed:
    - name: {{ (home ~ '/db/schema.sql') | json }}
    - contents: |
        {%- for table in pillar['tables'] %}
        CREATE TABLE IF NOT EXISTS {{ table }} (id INTEGER PRIMARY KEY, name TEXT);
        {%- endfor %}
    - makedirs: True
    - mode: '0640'

create-tables:
  cmd.run:
    - name: >-
        "$PYTHON" -c "import sqlite3; sqlite3.connect('shop.db').executescript(open('schema.sql').read())"
    - env:
      - PYTHON: {{ grains['pythonexecutable'] | json }}
    - cwd: {{ (home ~ '/db') | json }}
    - onchanges:
      - file: schema
