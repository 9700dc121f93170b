package zookeeper

import (
	"errors"
	"regexp"
	"strconv"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine"
)

// owned lists the settings that Drover's guarantees rest on.
var owned = engine.Names(`
	dataDir dataLogDir dynamicConfigFile db.autocreate datadir.autocreate snapshot.trust.empty forceSync
	clientPort clientPortAddress secureClientPort secureClientPortAddress observerMasterPort leaderServes
	server. group. weight. peerType electionAlg oraclePath standaloneEnabled reconfigEnabled quorumListenOnAllIPs
	electionPortBindRetry multiAddress. skipACL DigestAuthenticationProvider.
	authProvider.droverPassword authProvider.droverAdmitted
	enforce.auth. sessionRequireClientSASLAuth quorum.auth. ssl. sslQuorum sslQuorumReloadCertFiles portUnification client.portUnification`)

// ZooKeeper ignores a setting that it does not know and, for most, a value that it cannot read.
// So these lists are the only check: the settings of its Administrator's Guide, by the kind of their value.
var (
	numbers = engine.Names(`
		tickTime initLimit syncLimit connectToLearnerMasterLimit minSessionTimeout maxSessionTimeout maxClientCnxns maxCnxns
		clientPortListenBacklog globalOutstandingLimit preAllocSize snapCount commitLogCount snapSizeLimitInKb txnLogSizeLimitInKb
		autopurge.snapRetainCount fsync.warningthresholdms maxResponseCacheSize maxGetChildrenResponseCacheSize
		fastleader.minNotificationInterval fastleader.maxNotificationInterval cnxTimeout quorumCnxnTimeoutMs quorum.cnxn.threads.size
		flushDelay maxWriteQueuePollTime maxBatchSize largeRequestMaxBytes largeRequestThreshold intBufferStartingSizeBytes
		request_throttle_max_requests request_throttle_stall_time request_throttler.shutdownTimeout throttled_op_wait_time
		connection_throttle_tokens connection_throttle_fill_time connection_throttle_fill_count connection_throttle_freeze_time
		connection_throttle_global_session_weight connection_throttle_local_session_weight connection_throttle_renew_session_weight
		commitProcessor.numWorkerThreads commitProcessor.maxReadBatchSize commitProcessor.maxCommitBatchSize commitProcessor.shutdownTimeout
		nio.numSelectorThreads nio.numWorkerThreads nio.directBufferBytes nio.sessionlessCnxnTimeout nio.shutdownTimeout
		leader.maxConcurrentSnapSyncs leader.maxConcurrentDiffSyncs leader.maxTimeToWaitForEpoch leader.ackLoggingFrequency
		leaderConnectDelayDuringRetryMs observer.reconnectDelayMs observer.election.DelayMs netty.server.outstandingHandshake.limit
		bitHashCacheSize watcherCleanThreadsNum watcherCleanThreshold watcherCleanIntervalInSeconds maxInProcessingDeadWatchers
		messageTracker.BufferSize jvm.pause.info-threshold.ms jvm.pause.warn-threshold.ms jvm.pause.sleep.time.ms
		admin.serverPort admin.idleTimeout`)
	switches = engine.Names(`
		localSessionsEnabled localSessionsUpgradingEnabled syncEnabled observer.syncEnabled extendedTypesEnabled emulate353TTLNodes
		tcpKeepAlive clientTcpKeepAlive digest.enabled audit.enable enforceQuota enableEagerACLCheck closeSessionTxn.enabled
		forceSnapshotSync serializeLastProcessedZxid.enabled learner.asyncSending learner.closeSocketAsync leader.closeSocketAsync
		request_throttle_drop_stale request_stale_latency_check request_stale_connection_check connection_throttle_weight_enabled
		forward_learner_requests_to_commit_processor_disabled follower.skipLearnerRequestToNextProcessor messageTracker.Enabled
		netty.advancedFlowControl.enabled jvm.pause.monitor allowSaslFailedClients admin.enableServer`)
	texts = engine.Names(`
		autopurge.purgeInterval snapshotSizeFactor snapshot.compression.method watchManagerName serverCnxnFactory audit.impl.class
		connection_throttle_drop_increase connection_throttle_drop_decrease connection_throttle_decrease_ratio ensembleAuthName
		4lw.commands.whitelist authProvider. metricsProvider. pathStats. admin.`)
)

var settingName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

func spellConfig(config v1.Config) (map[string]string, error) {
	return engine.Spell(config, engine.Spelling{True: "true", False: "false", Separator: ","}, checkSetting)
}

func checkSetting(name, value string) error {
	switch {
	case owned.Has(name):
		return engine.ErrOwned
	case numbers.Has(name):
		if _, err := strconv.ParseInt(value, 10, 64); err != nil {
			return errors.New("must be a whole number")
		}
	case switches.Has(name):
		if value != "true" && value != "false" {
			return errors.New("must be true or false")
		}
	case !texts.Has(name) || !settingName.MatchString(name):
		return errors.New("is not a setting that Drover knows ZooKeeper to read; a Java system property goes in the variable JVMFLAGS, by podTemplate")
	}
	return nil
}

var guards = []engine.Guard{
	{Names: engine.Names("extendedTypesEnabled"), Harms: func(from, _ string) bool { return from == "true" }, OnceStored: true,
		Why: "znodes with a time to live would be taken for ephemeral ones of a session that does not exist"},
	{Names: engine.Names("emulate353TTLNodes"), Harms: func(from, to string) bool { return from == "true" || to == "true" }, OnceStored: true,
		Why: "it changes which stored znodes count as having a time to live, and those are deleted"},
}
