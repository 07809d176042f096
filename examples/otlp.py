"""Sends the anthropic SDK's own traces to Meterline. Nothing of Meterline is imported.

It needs ANTHROPIC_API_KEY, METERLINE_URL and METERLINE_TOKEN (a project's, with the ingest scope).
"""

import os

from anthropic import Anthropic
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

exporter = OTLPSpanExporter(
    endpoint=f"{os.environ['METERLINE_URL']}/v1/traces",
    headers={"Authorization": f"Bearer {os.environ['METERLINE_TOKEN']}"},
)
provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(exporter))
trace.set_tracer_provider(provider)

agent = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "pricing-assistant"}
with trace.get_tracer(__name__).start_as_current_span("invoke_agent", attributes=agent):
    message = Anthropic().messages.create(
        model="claude-haiku-4-5",
        max_tokens=200,
        messages=[{"role": "user", "content": "What is 17% of 240?"}],
    )
    print(message.content[0].text)

provider.shutdown()
