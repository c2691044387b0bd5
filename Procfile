web: gunicorn --config python:dashboard.gunicorn_settings dashboard.wsgi:application
worker: voltleaf worker
