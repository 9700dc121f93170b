"""Writes with redis-py and kazoo at their defaults. main.go says how."""

import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

import kazoo.client
import kazoo.exceptions
import redis

BINDINGS = Path("/bindings")


def entry(binding: str, name: str) -> str:
    return (BINDINGS / binding / name).read_text()


def say(*words: object) -> None:
    sys.stdout.write(" ".join(map(str, words)).replace("\n", " ") + "\n")
    sys.stdout.flush()


def keep_writing(name: str, write: Callable[[str], object]) -> None:
    def loop() -> None:
        count = 0
        while True:
            try:
                write(f"{name}:{count}")
                say(name, "ok", f"{name}:{count}")
                count += 1
            except Exception as error:
                say(name, "error", repr(error))
            time.sleep(0.1)

    threading.Thread(target=loop).start()


def keep_listening(name: str, client: redis.RedisCluster) -> None:
    """A message has no key. One that arrives shows that both ends work."""
    subscriber = client.pubsub(ignore_subscribe_messages=True)
    subscriber.subscribe("news")

    def loop() -> None:
        while True:
            try:
                client.publish("news", "hello")
                if subscriber.get_message(timeout=1):
                    say(name, "ok")
            except Exception as error:
                say(name, "error", repr(error))
            time.sleep(0.1)

    threading.Thread(target=loop).start()


def start_redis_clients() -> None:
    if (BINDINGS / "cluster").exists():
        cluster = redis.RedisCluster.from_url(entry("cluster", "uri"))
        keep_writing("cluster/redis-py", lambda key: cluster.set(key, 1))
        keep_listening("cluster/redis-py-pubsub", redis.RedisCluster.from_url(entry("cluster", "uri")))
    if (BINDINGS / "redis").exists():
        plain = redis.Redis.from_url(entry("redis", "uri"))
        keep_writing("redis/redis-py", lambda key: plain.set(key, 1))
    if (BINDINGS / "sentinel").exists():
        host, port = entry("sentinel", "sentinel.nodes").split(":")
        login = {"password": entry("sentinel", "password")}
        sentinel = redis.Sentinel([(host, int(port))], sentinel_kwargs=login, **login)
        primary = sentinel.master_for(entry("sentinel", "sentinel.master"))
        keep_writing("sentinel/redis-py", lambda key: primary.set(key, 1))


def start_kazoo() -> None:
    client = kazoo.client.KazooClient(entry("zookeeper", "connection-string"), auth_data=[("digest", entry("zookeeper", "digest"))])
    client.start()

    def create(key: str) -> None:
        try:
            client.create("/" + key, b"1", makepath=True)
        except kazoo.exceptions.NodeExistsError:
            pass  # An attempt that seemed to fail has made it.

    keep_writing("zookeeper/kazoo", create)


start_redis_clients()
if (BINDINGS / "zookeeper").exists():
    start_kazoo()
threading.Event().wait()
