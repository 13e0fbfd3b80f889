import json
import logging
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc

from grayline.runtime.logs import QuietRetries

TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
SERVICE = f"""
import asyncio, logging, os, signal
from grayline.runtime.lifetime import run_service
from grayline.runtime.settings import load_settings
from grayline.runtime.tracing import span, trace_headers

async def serve(settings):
    with span("work", {{"traceparent": "00-{TRACE}-{PARENT}-01"}}):
        logging.getLogger("grayline.test").info("two\\nlines", extra=trace_headers())
    try:
        os.kill(os.getpid(), signal.SIGTERM)
        await asyncio.Event().wait()
    finally:
        print("cleaned up")

run_service("example", serve, load_settings())
"""


class Receiver(trace_service_pb2_grpc.TraceServiceServicer):
    def __init__(self):
        self.spans = []

    def Export(self, request, context):  # noqa: N802
        self.spans += [span for each in request.resource_spans for scope in each.scope_spans for span in scope.spans]
        return trace_service_pb2.ExportTraceServiceResponse()


def test_a_service_continues_a_trace_logs_it_and_exports_it_before_stopping_on_sigterm():
    receiver, server = Receiver(), grpc.server(ThreadPoolExecutor(1))
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(receiver, server)
    environment = {"GRAYLINE_TRACING__ENDPOINT": f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"}
    server.start()
    try:
        result = subprocess.run([sys.executable, "-c", SERVICE], env=environment, capture_output=True, check=True)
    finally:
        server.stop(None)

    assert result.stdout == b"cleaned up\n"
    [span] = receiver.spans
    assert (span.trace_id.hex(), span.parent_span_id.hex()) == (TRACE, PARENT)
    [line] = [json.loads(line) for line in result.stderr.splitlines() if b"grayline.test" in line]
    assert (line["service"], line["message"], line["trace_id"]) == ("example", "two\nlines", TRACE)
    assert line["traceparent"] == f"00-{TRACE}-{span.span_id.hex()}-01"


def test_only_the_kafka_clients_repeats_are_held_back():
    quiet = QuietRetries()

    def passed(name):
        return [at for at in range(100, 170, 10) if quiet.filter(logging.makeLogRecord({"name": name, "created": at}))]

    assert passed("aiokafka.conn") == [100, 130, 160]
    assert len(passed("grayline.runtime")) == 7
