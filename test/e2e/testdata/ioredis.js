// @ts-check
// Writes and reads three keys with ioredis, given a mounted binding Secret and a way in: service, sentinel or cluster.
const fs = require("node:fs");
const path = require("node:path");
const { Redis, Cluster } = require("ioredis");

const [folder, way] = process.argv.slice(2);

/** @type {(name: string) => string} */
const entry = (name) => fs.readFileSync(path.join(folder, name), "utf8");

/** @type {(address: string) => {host: string, port: number}} */
const split = (address) => ({ host: address.split(":")[0], port: Number(address.split(":")[1]) });

/** @returns {Redis | Cluster} */
function connect() {
  // No server name is given, so Node checks each address that it is sent to against the certificate.
  const login = { username: entry("username"), password: entry("password"), tls: { ca: entry("ca.crt") } };
  switch (way) {
    case "cluster":
      return new Cluster([split(entry("cluster.nodes"))], { redisOptions: login });
    case "sentinel":
      return new Redis({
        ...login,
        name: entry("sentinel.master"),
        sentinels: [split(entry("sentinel.nodes"))],
        sentinelPassword: login.password,
        sentinelTLS: login.tls,
        enableTLSForSentinelMode: true,
      });
    default:
      return new Redis(entry("uri"), { tls: login.tls });
  }
}

/** @returns {Promise<void>} */
async function main() {
  setTimeout(() => process.exit(2), 20_000).unref();
  const client = connect();
  client.on("error", (/** @type {Error} */ error) => console.error(error.message));
  const keys = ["a", "b", "c"];
  await Promise.all(keys.map((key) => client.set(key, way)));
  console.log((await Promise.all(keys.map((key) => client.get(key)))).join(" "));
  client.disconnect();
}

main();
