package member

import (
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/vfs"
)

const (
	mebibyte = 1 << 20
	// superUser may change the membership, while ACLs stay in force for everyone else.
	superUser = "drover"
)

// launch is how the Java process is set up, beyond what is kept on the volume.
type launch struct {
	runDir      string
	key         channel.Key
	memoryLimit int64
	// longestRecord is that of the logs which the server is about to load.
	longestRecord      int64
	votesEmpty, secure bool
	gate               gate
}

// settings returns the user's config over Drover's defaults, and under what Drover owns.
func (l launch) settings(user map[string]string) map[string]string {
	const wordsSetting = "4lw.commands.whitelist"
	settings := map[string]string{
		"tickTime": "2000", "initLimit": "10", "syncLimit": "2",
		"preAllocSize": "16384", "autopurge.snapRetainCount": "3", "autopurge.purgeInterval": "1",
		"admin.enableServer": "false", wordsSetting: "ruok,stat,conf,isro",
		// A leader would sync a follower from its old logs, which nobody has checked for gaps. It then sends its snapshot.
		"snapshotSizeFactor": "-1",
		// Behind a NodePort or a load balancer, many clients share one address.
		"maxClientCnxns": "0",
		// Closing a TLS connection to a peer that is cut off can block for minutes.
		"leader.closeSocketAsync": "true", "learner.closeSocketAsync": "true",
		// The server's own limits make it wait up to a minute for a peer that has long been back.
		"cnxTimeout": "1000", "connectToLearnerMasterLimit": "1",
		"fastleader.minNotificationInterval": "100", "fastleader.maxNotificationInterval": "400",
	}
	maps.Copy(settings, user)
	digest := sha1.Sum([]byte(superUser + ":" + l.key.Password(superUser))) // The form that ZooKeeper takes.
	maps.Copy(settings, map[string]string{
		"reconfigEnabled": "true", "standaloneEnabled": "false", "quorumListenOnAllIPs": "true", "electionPortBindRetry": "0",
		wordsSetting:    "srvr,mntr," + settings[wordsSetting], // The agent needs these two.
		"db.autocreate": strconv.FormatBool(l.votesEmpty),
		"DigestAuthenticationProvider.superDigest": superUser + ":" + base64.StdEncoding.EncodeToString(digest[:]),

		"sslQuorum": "true", "ssl.quorum.hostnameVerification": "false", "ssl.quorum.clientHostnameVerification": "false",
		"ssl.quorum.keyStore.location": filepath.Join(l.runDir, keyFile), "ssl.quorum.trustStore.location": filepath.Join(l.runDir, trustFile),
	})
	if l.secure {
		maps.Copy(settings, map[string]string{
			"secureClientPort": strconv.Itoa(peer.SecurePort), "serverCnxnFactory": "org.apache.zookeeper.server.NettyServerCnxnFactory",
			"ssl.keyStore.location": filepath.Join(l.runDir, clientsDir, keyFile), "ssl.trustStore.location": filepath.Join(l.runDir, trustFile),
			"ssl.clientAuth": "none", "client.certReload": "true",
		})
	}
	if l.gate.required {
		l.requireLogin(settings)
	}
	return settings
}

// The files in the pod's scratch space.
const (
	hostsFile    = "hosts"
	keyFile      = "peer-key.pem"
	trustFile    = "peer-trust.pem"
	securityFile = "java.security"
	loggingFile  = "logback.xml"
)

// These loggers would note each of the agent's looks.
const chattyLogger, chattySecureLogger = "org.apache.zookeeper.server.NIOServerCnxn", "org.apache.zookeeper.server.NettyServerCnxn"

// logging replaces the image's file, which lies in the folder that ZOOCFGDIR no longer names.
const logging = `<configuration>
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%d{ISO8601} %-5p [%t] %c{0}: %m%n</pattern></encoder>
  </appender>
  <logger name="` + chattyLogger + `" level="WARN"/>
  <logger name="` + chattySecureLogger + `" level="WARN"/>
  <root level="INFO"><appender-ref ref="out"/></root>
</configuration>
`

func (l launch) writeFiles() error {
	identity, err := peerIdentity(l.key)
	if err != nil {
		return err
	}
	for name, text := range map[string]string{
		keyFile:      identity.Key + identity.Certificate,
		trustFile:    identity.Certificate,
		securityFile: "networkaddress.cache.ttl=0\nnetworkaddress.cache.negative.ttl=0\n",
		loggingFile:  logging,
	} {
		err = errors.Join(err, vfs.WriteFile(filepath.Join(l.runDir, name), []byte(text)))
	}
	return errors.Join(err, l.writeLoginFiles())
}

// debianCodec is missing from the class path of Debian's build. Without it, the first TLS connection silently ends the election listener.
const debianCodec = "/usr/share/java/netty-codec.jar"

// environment steers zkServer.sh.
func (l launch) environment(confDir string) []string {
	in := func(name string) string { return filepath.Join(l.runDir, name) }
	flags := []string{
		"-XX:+ExitOnOutOfMemoryError", "-XX:-HeapDumpOnOutOfMemoryError", "-XX:-UsePerfData", "-Djava.io.tmpdir=" + l.runDir,
		"-Djdk.net.hosts.file=" + in(hostsFile), "-Djava.security.properties=" + in(securityFile),
		"-Dlogback.configurationFile=" + in(loggingFile), "-Dorg.slf4j.simpleLogger.log." + chattyLogger + "=warn",
		"-Dorg.slf4j.simpleLogger.log." + chattySecureLogger + "=warn",
		// Closing a session is one transaction that lists all its ephemeral znodes. Clients' requests keep their own limit.
		"-Dzookeeper.jute.maxbuffer.extrasize=" + strconv.FormatInt(min(max(l.heap()*mebibyte/4, l.longestRecord), 1<<30), 10),
		os.Getenv("SERVER_JVMFLAGS"),
	}
	environment := []string{"ZOOCFGDIR=" + confDir, "ZOO_LOG_DIR=" + l.runDir, "JMXDISABLE=true", "SERVER_JVMFLAGS=" + strings.Join(flags, " ")}
	classPath := []string{in(classesDir)}
	if _, err := vfs.Stat(debianCodec); err == nil {
		classPath = append(classPath, debianCodec)
	}
	environment = append(environment, "CLASSPATH="+strings.Join(append(classPath, filepath.SplitList(os.Getenv("CLASSPATH"))...), ":"))
	if l.memoryLimit > 0 && os.Getenv("ZK_SERVER_HEAP") == "" {
		environment = append(environment, "ZK_SERVER_HEAP="+strconv.FormatInt(l.heap(), 10))
	}
	return environment
}

// heap is in mebibytes. The rest of the limit is for Java's own needs, socket buffers and the agent.
func (l launch) heap() int64 {
	const scriptsDefault = 1000
	if l.memoryLimit == 0 {
		return scriptsDefault
	}
	return max((l.memoryLimit/mebibyte-128)*3/4, 24)
}
