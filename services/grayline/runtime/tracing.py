"""OpenTelemetry traces, carried between services in `traceparent` headers."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.sampling import ParentBasedTraceIdRatio
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from grayline.runtime.settings.tracing import TracingSettings

_PROPAGATOR = TraceContextTextMapPropagator()
_TRACER = trace.get_tracer("grayline")


def start_tracing(service: str, settings: TracingSettings) -> TracerProvider:
    """Spans are made even with nowhere to export them, since logs and public events carry their ids."""
    provider = TracerProvider(
        sampler=ParentBasedTraceIdRatio(settings.sample_ratio),
        resource=Resource.create({"service.name": f"grayline-{service}"}),
    )
    if settings.endpoint is not None:
        from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter

        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(settings.endpoint)))
    trace.set_tracer_provider(provider)
    return provider


def trace_headers() -> dict[str, str]:
    """Headers that continue the current span; none outside a span."""
    headers: dict[str, str] = {}
    _PROPAGATOR.inject(headers)
    return headers


@contextmanager
def span(name: str, headers: Mapping[str, str] | None = None) -> Iterator[trace.Span]:
    """A child of the span that `headers` name, or else of the current one."""
    parent = _PROPAGATOR.extract(headers) if headers else None
    with _TRACER.start_as_current_span(name, parent) as current:
        yield current
