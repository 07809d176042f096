import pytest

from meterline_reports.alerts.jobs import alert_jobs
from meterline_store.clock import MINUTE, from_ms, now_ms
from tests.alerts.receiver import Receiver
from tests.service import Service, new_database, ok


class OnCall:
    """A project's destinations, and the worker's alert jobs run by hand."""

    def __init__(self, project):
        self.project, self.receivers, self.now = project, {}, now_ms()
        self.restart()
        self.webhook = self.add("webhook", money=True)

    def add(self, type_, name=None, **settings):
        receiver = self.receivers[name or type_] = Receiver()
        body = {"type": type_, "url": receiver.url, "projects": [self.project.id]} | settings
        answer = self.project.service.http.put(f"/alerts/destinations/{name or type_}", json=body)
        receiver.secret = ok(answer)["secret"]
        return receiver

    def restart(self):
        jobs = alert_jobs(self.project.service.store, "https://meterline.example/")
        self.jobs = {job.name.removesuffix("-alerts"): job for job in jobs}

    def time(self, minutes=0):
        return from_ms(self.now + int(minutes * MINUTE))

    def run(self, *names, after=1):
        """Runs these jobs some minutes on, delivers, and gives what the webhook then got."""
        self.now += int(after * MINUTE)
        for name in (*(names or self.jobs), "alert-deliveries"):
            list(self.jobs[name].run(self.now))
        return self.webhook.take()

    def kinds(self, *names, after=1):
        return [alert["kind"] for alert in self.run(*names, after=after)]


@pytest.fixture(scope="package")
def service(engine_folder):
    """Apart from other tests, because destinations and jobs span all projects."""
    for store in new_database(engine_folder):
        running = Service(store)
        yield running
        running.close()


@pytest.fixture
def on_call(project):
    rig = OnCall(project)
    yield rig
    for name, receiver in rig.receivers.items():
        project.service.http.delete(f"/alerts/destinations/{name}")
        receiver.close()
    project.service.store.execute("TRUNCATE TABLE alert_deliveries")
