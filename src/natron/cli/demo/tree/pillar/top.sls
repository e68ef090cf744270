base:
  '*':
    - site
  'db*':
    - database
