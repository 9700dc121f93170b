// @ts-check
// Writes with ioredis and BullMQ at their defaults. main.go says how.
const fs = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");
const { Queue, Worker } = require("bullmq");
const { Redis, Cluster } = require("ioredis");

/** @type {(binding: string, name: string) => string} */
const entry = (binding, name) => fs.readFileSync(`/bindings/${binding}/${name}`, "utf8");

/**
 * @param {string} name
 * @param {(count: number) => Promise<string>} write returns the key.
 * @returns {Promise<never>}
 */
async function keepWriting(name, write) {
  for (let count = 0; ; await sleep(100)) {
    try {
      console.log(name, "ok", await write(count));
      count++;
    } catch (error) {
      console.log(name, "error", String(error));
    }
  }
}

/** @type {(name: string, client: Redis | Cluster) => Promise<never>} */
const keepSetting = (name, client) =>
  keepWriting(name, async (count) => {
    await client.set(`${name}:${count}`, 1);
    return `${name}:${count}`;
  });

if (fs.existsSync("/bindings/cluster")) {
  keepSetting("cluster/ioredis", new Cluster([entry("cluster", "uri")], { redisOptions: { password: entry("cluster", "password") } }));
}

if (fs.existsSync("/bindings/redis")) {
  const uri = entry("redis", "uri");
  const queue = new Queue("jobs", { connection: new Redis(uri) });
  keepWriting("redis/bullmq", async (count) => {
    await queue.add("job", {}, { jobId: `job-${count}` });
    return `bull:jobs:job-${count}`;
  });
  // A Worker refuses a connection that gives up on commands.
  const worker = new Worker("jobs", async () => console.log("redis/bullmq-worker ok"), { connection: new Redis(uri, { maxRetriesPerRequest: null }) });
  worker.on("error", (/** @type {Error} */ error) => console.log("redis/bullmq-worker error", String(error)));
  queue.on("error", (/** @type {Error} */ error) => console.error(String(error)));
}
