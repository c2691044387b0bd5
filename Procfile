web: gunicorn --config python:dashboard.gunicorn_settings --bind 127.0.0.1:${PORT:-8050} dashboard.wsgi:application
