"""Prometheus metrics. Their names are public, and every label comes from a fixed set."""

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)

SECONDS = (0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


class Metrics:
    """One replica's metrics, in a registry of its own."""

    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)

        self.calls = self.counter(
            "calls",
            "Tool calls; outcome is ok, undelivered, cancelled or an error code.",
            "tenant tool outcome",
        )
        self.call_seconds = self.histogram("call_duration", "Time to answer a tool call.", "tool")
        self.in_flight = self.gauge("calls_in_flight", "Tool calls being answered now.")
        self.refused = self.counter(
            "requests_refused", "Requests that the guard turned away, by error code.", "reason"
        )
        self.limited = self.counter(
            "rate_limited",
            "Refusals by a limit: tenant, key, tenant_in_flight, replica_in_flight, source, share.",
            "limit",
        )
        self.cache_reads = self.counter(
            "cache_reads",
            "Cache reads by what answered: memory, redis, joined (another's fetch) or miss.",
            "cache tier",
        )
        self.stale_served = self.counter("stale_served", "Posts served as the last known copy.")
        self.source_requests = self.counter(
            "source_requests",
            "Requests to sources: ok, unsure, down, changed, throttled, blocked or skipped.",
            "source outcome",
        )
        self.source_seconds = self.histogram("source_duration", "Time to hear a source.", "source")
        self.source_rests = self.counter("source_rests", "Times a source was rested.", "source")
        self.store_up = self.gauge("store_up", "1 while the state or cache Redis answers.", "store")
        self.store_trips = self.counter("store_trips", "Round trips to Redis.", "store")
        self.store_errors = self.counter(
            "store_errors", "Commands that failed, or were skipped while Redis was away.", "store"
        )
        self.tenants_file_ok = self.gauge("tenants_file_ok", "0 while the tenants file is broken.")
        self.tenants_reloads = self.counter(
            "tenants_reloads", "Changes to the tenants file: ok or broken.", "outcome"
        )
        self.logs_dropped = self.counter("log_lines_dropped", "Log lines lost to a slow reader.")

    def counter(self, name: str, meaning: str, labels: str = "") -> Counter:
        return Counter(f"xgate_{name}_total", meaning, labels.split(), registry=self.registry)

    def gauge(self, name: str, meaning: str, labels: str = "") -> Gauge:
        return Gauge(f"xgate_{name}", meaning, labels.split(), registry=self.registry)

    def histogram(self, name: str, meaning: str, labels: str = "") -> Histogram:
        full_name = f"xgate_{name}_seconds"
        return Histogram(
            full_name, meaning, labels.split(), registry=self.registry, buckets=SECONDS
        )
