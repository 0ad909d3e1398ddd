"""What this server counts about itself, for Prometheus."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class Metrics:
    def __init__(self) -> None:
        self.registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        self.requests = Counter(
            "flakeboard_requests", "Requests answered.", ["method", "route", "status"], registry=own
        )
        self.request_seconds = Histogram(
            "flakeboard_request_seconds", "Time to answer.", ["route"], buckets=_SECONDS, registry=own
        )
        self.uploads_waiting = Gauge(
            "flakeboard_uploads_waiting", "Uploads being received, queued or stored.", registry=own
        )
        self.attempts_stored = Counter("flakeboard_attempts_stored", "Attempts stored.", registry=own)
        self.analysis_seconds = Histogram(
            "flakeboard_analysis_seconds", "Time of a pass of the analysis.", buckets=_SECONDS, registry=own
        )
