"""Docker's containers, images, networks and volumes, through the Engine API. No Docker SDK is needed.

The engine is at the setting `docker.url`, or else at `DOCKER_HOST` or the usual socket. Logins for registries come from
the pillar's `docker-registries`, or else from `~/.docker/config.json`.
"""
