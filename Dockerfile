FROM python:3.13-slim

WORKDIR /source
COPY . .
RUN pip install --no-cache-dir --constraint constraints.txt ".[postgres]"

RUN useradd --system --uid 10001 flakeboard && install --directory --owner flakeboard /data
USER 10001
WORKDIR /data

# Without FLAKEBOARD_DATABASE_URL, the SQLite file lies under /data.
ENV XDG_DATA_HOME=/data FLAKEBOARD_LOG_FORMAT=json FLAKEBOARD_LOG_LEVEL=info PYTHONUNBUFFERED=1
EXPOSE 8750
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import http.client, sys; c = http.client.HTTPConnection('127.0.0.1', 8750, timeout=8); c.request('GET', '/healthz'); sys.exit(c.getresponse().status != 200)"]
CMD ["flakeboard", "serve", "--host", "0.0.0.0", "--port", "8750"]
