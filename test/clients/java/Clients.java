import io.lettuce.core.RedisClient;
import io.lettuce.core.cluster.RedisClusterClient;
import java.io.IOException;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.retry.ExponentialBackoffRetry;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.UnifiedJedis;

/** Writes with Lettuce, Jedis and Curator at their defaults. main.go says how. */
public final class Clients {
  private interface Writer {
    void write(String key) throws Exception;
  }

  private static boolean has(String binding) {
    return Files.exists(Path.of("/bindings", binding));
  }

  private static String entry(String binding, String name) throws IOException {
    return Files.readString(Path.of("/bindings", binding, name));
  }

  private static void keepWriting(String name, Writer writer) {
    new Thread(() -> {
      for (int count = 0; ; java.util.concurrent.locks.LockSupport.parkNanos(100_000_000)) {
        try {
          writer.write(name + ":" + count);
          IO.println(name + " ok " + name + ":" + count++);
        } catch (Exception error) {
          IO.println((name + " error " + error + ", caused by " + error.getCause()).replace('\n', ' '));
        }
      }
    }).start();
  }

  static void main() throws IOException {
    if (has("cluster")) {
      var lettuce = RedisClusterClient.create(entry("cluster", "uri")).connect().sync();
      keepWriting("cluster/lettuce", key -> lettuce.set(key, "1"));
      UnifiedJedis jedis = redis.clients.jedis.RedisClusterClient.builder()
          .nodes(java.util.Set.of(HostAndPort.from(entry("cluster", "cluster.nodes"))))
          .clientConfig(DefaultJedisClientConfig.builder().password(entry("cluster", "password")).build())
          .build();
      keepWriting("cluster/jedis", key -> jedis.set(key, "1"));
    }
    if (has("redis")) {
      var lettuce = RedisClient.create(entry("redis", "uri")).connect().sync();
      keepWriting("redis/lettuce", key -> lettuce.set(key, "1"));
      UnifiedJedis jedis = redis.clients.jedis.RedisClient.create(URI.create(entry("redis", "uri")));
      keepWriting("redis/jedis", key -> jedis.set(key, "1"));
    }
    if (has("zookeeper")) {
      CuratorFramework curator = CuratorFrameworkFactory.builder()
          .connectString(entry("zookeeper", "connection-string"))
          .authorization("digest", entry("zookeeper", "digest").getBytes(StandardCharsets.UTF_8))
          .retryPolicy(new ExponentialBackoffRetry(1000, 3))
          .build();
      curator.start();
      keepWriting("zookeeper/curator", key -> curator.create().orSetData().creatingParentsIfNeeded().forPath("/" + key, new byte[] {'1'}));
    }
  }
}
