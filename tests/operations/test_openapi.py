"""Schemathesis, against the API's own description. EXAMPLES sets how many for each route."""

import os

import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error

from tests.service import ADMIN_TOKEN, activity, bearer, failure, usage

EXAMPLES = int(os.environ.get("EXAMPLES", 8))

schemathesis.serializer.alias("application/x-ndjson", "text/plain")


def fuzz(operation):
    cases = st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode)

    @given(cases, st.booleans())
    @settings(max_examples=EXAMPLES, phases=[Phase.generate])
    def check(case, made_up_project):
        if not made_up_project and "project_id" in case.path_parameters:
            case.path_parameters["project_id"] = "p"
        case.call_and_validate(headers=bearer(ADMIN_TOKEN), checks=[not_a_server_error], timeout=60)

    check()


def test_no_valid_or_invalid_request_gets_a_server_error(own_service, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    own_service.project("p").send(usage(), failure(), activity(agent_id="a1"))
    schema = schemathesis.openapi.from_url(f"{own_service.url}/openapi.json")
    # That route would send an alert to whichever address had been made up for its destination.
    operations = [each.ok() for each in schema.exclude(path_regex="/test$").get_all_operations()]
    assert len(operations) > 30
    for operation in operations:
        fuzz(operation)
