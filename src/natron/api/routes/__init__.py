"""The routes. `natron.api.app` lists their routers, and asks for a login on all but the open ones."""
