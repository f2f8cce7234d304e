"""A private RabbitMQ. Its ports, epmd's included, are on 127.0.0.1, and its files are in one folder."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pika

from captcha_pipeline_hosts.worker.amqp_queues import DEAD_LETTERS, JOBS

USER, PASSWORD = "pipeline", "s3cret-of-the-broker"
# Debian's /usr/sbin wrappers switch to the system's own user and folders.
PROGRAMS = os.pathsep.join(["/usr/lib/rabbitmq/bin", os.environ["PATH"]])
LOOPBACK_ONLY = (
    "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1} -syslog protocol {rfc3164,udp,[{ip,{127,0,0,1}}]}"
)


class Broker:
    """`with Broker(folder) as broker:`, then connect to `broker.url`. `settings` are lines of rabbitmq.conf."""

    def __init__(self, folder, settings=()):
        if not shutil.which("rabbitmq-server", path=PROGRAMS):
            raise RuntimeError("RabbitMQ is not installed. On Debian: apt-get install rabbitmq-server")
        self.folder = folder = Path(folder)
        self.port, self._epmd_port, distribution_port, control_port = _free_ports(4)
        self.url = f"amqp://{USER}:{PASSWORD}@127.0.0.1:{self.port}/%2F"
        self._server = self._epmd = None
        lines = [f"listeners.tcp.1 = 127.0.0.1:{self.port}", f"default_user = {USER}", f"default_pass = {PASSWORD}"]
        (folder / "rabbitmq.conf").write_text("\n".join([*lines, *settings, ""]))
        (folder / "plugins").write_text("[rabbitmq_shovel].")
        (folder / "inetrc").write_text('{lookup, [file]}.\n{host, {127,0,0,1}, ["localhost"]}.\n')
        self._environment = {
            "PATH": PROGRAMS,
            "HOME": folder,
            "LANG": "C.UTF-8",
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": self._epmd_port,
            "ERL_INETRC": folder / "inetrc",
            "RABBITMQ_NODENAME": "rabbit@localhost",
            "RABBITMQ_DIST_PORT": distribution_port,
            "RABBITMQ_CTL_DIST_PORT_MIN": control_port,
            "RABBITMQ_CTL_DIST_PORT_MAX": control_port,
            "RABBITMQ_CONF_ENV_FILE": folder / "absent.conf",
            "RABBITMQ_ADVANCED_CONFIG_FILE": folder / "absent.config",
            "RABBITMQ_CONFIG_FILE": folder / "rabbitmq.conf",
            "RABBITMQ_ENABLED_PLUGINS_FILE": folder / "plugins",
            "RABBITMQ_MNESIA_BASE": folder / "data",
            "RABBITMQ_LOG_BASE": folder / "log",
            "RABBITMQ_SCHEDULER_BIND_TYPE": "u",
            "RUNNING_UNDER_SYSTEMD": "true",  # the script then becomes the server, instead of its parent
            "ERL_FLAGS": LOOPBACK_ONLY,
        }

    def __enter__(self):
        try:
            self._epmd = self._spawn("epmd")
            self._wait_for_port(self._epmd, self._epmd_port)
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        _kill(self._epmd)

    def start(self):
        self._server = self._spawn("rabbitmq-server")
        self._wait_for_port(self._server, self.port)

    def stop(self):
        self._server.terminate()
        self._server.wait(60)

    def kill(self):
        _kill(self._server)

    def control(self, *arguments):
        """Runs rabbitmqctl."""
        process = self._spawn("rabbitmqctl", "--quiet", *arguments, capture=True)
        output, _ = process.communicate(timeout=60)
        assert process.returncode == 0, output
        return output

    @contextmanager
    def channel(self):
        with pika.BlockingConnection(pika.URLParameters(self.url)) as connection:
            yield connection.channel()

    def publish(self, *jobs, **properties):
        """Each is a dict or a body. The messages have no id unless one is given."""
        with self.channel() as channel:
            channel.confirm_delivery()
            for job in jobs:
                body = json.dumps(job) if isinstance(job, dict) else job
                channel.basic_publish("", JOBS, body, pika.BasicProperties(delivery_mode=2, **properties), True)

    def publish_many(self, bodies):
        """For a queue with no consumer. A confirm for each would take minutes."""
        with self.channel() as channel:
            before = channel.queue_declare(JOBS, passive=True).method.message_count
            for body in bodies:
                channel.basic_publish("", JOBS, body, pika.BasicProperties(delivery_mode=2))
            end = time.monotonic() + 120
            while channel.queue_declare(JOBS, passive=True).method.message_count < before + len(bodies):
                assert time.monotonic() < end, "the broker did not take every message"
                time.sleep(0.1)

    def depth(self, queue=JOBS):
        """Messages that no consumer holds."""
        with self.channel() as channel:
            return channel.queue_declare(queue, passive=True).method.message_count

    def take(self, queue):
        """Removes what the queue holds, as (method, properties, body)."""
        with self.channel() as channel:
            return list(iter(lambda: channel.basic_get(queue, auto_ack=True), (None, None, None)))

    def delete_queues(self):
        with self.channel() as channel:
            for queue in (JOBS, DEAD_LETTERS):
                channel.queue_delete(queue)

    def _spawn(self, *command, capture=False):
        with (self.folder / "output.log").open("a") as log:
            return subprocess.Popen(
                command,
                cwd=self.folder,
                env={name: str(value) for name, value in self._environment.items()},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE if capture else log,
                stderr=subprocess.STDOUT,
                text=True,
                start_new_session=True,
            )

    def _wait_for_port(self, process, port):
        end = time.monotonic() + 120
        while process.poll() is None and time.monotonic() < end:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    return
            time.sleep(0.05)
        raise RuntimeError(f"{process.args[0]} did not start:\n{(self.folder / 'output.log').read_text()}")


def _kill(process):
    if process:
        process.kill()
        process.wait()


def _free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]
