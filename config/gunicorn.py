"""gunicorn's settings under `tickboard up`."""

wsgi_app = "config.wsgi"
workers = 2
threads = 6  # no request waits for work to turn up, so idle agents hold none of these
preload_app = True
graceful_timeout = 3
loglevel = "warning"
control_socket_disable = True
