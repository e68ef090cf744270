site:
  name: the example shop
  port: 8080
  workers: 4
