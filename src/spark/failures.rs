//! The known ways for Spark to fail: the signs of each in the messages of Spark, YARN, Kubernetes, the JVM, Python and
//! the storage connectors, how certain they are, and the cure.

use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Platform::{self, Databricks, Dataproc, Emr, Glue, Kubernetes, Yarn};
use super::{Conf, settings};
use crate::patterns::constant;

pub struct KnownFailure {
    pub cause: FailureCause,
    /// A noun phrase that can open a sentence.
    pub title: &'static str,
    /// Phrases, in lower case, that prove it.
    pub signs: &'static [&'static str],
    /// Phrases that make it likely, each with the other cause that it allows.
    pub hints: &'static [(&'static str, FailureCause)],
    /// What would show, outside the event log, that it was this cause.
    pub proof: &'static str,
    /// What to do besides changing a setting.
    pub cure: &'static str,
    pub platform_cures: &'static [(&'static [Platform], &'static str)],
}

macro_rules! known_failures {
    ($($id:ident $title:literal {
        $(signs: $($sign:literal),+;)?
        $(hints: $($hint:literal or $other:ident),+;)?
        $(proof: $proof:literal;)?
        cure: $cure:literal;
        $(on $($platform:ident),+: $platform_cure:literal;)*
    })*) => {
        /// Why work failed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        pub enum FailureCause {
            $(#[doc = $title] $id,)*
        }

        /// Where a message has the signs of two causes, the earlier one has it.
        pub static KNOWN_FAILURES: &[KnownFailure] = &[$(KnownFailure {
            cause: FailureCause::$id,
            title: $title,
            signs: &[$($($sign),+)?],
            hints: &[$($(($hint, FailureCause::$other)),+)?],
            proof: concat!($($proof)?),
            cure: $cure,
            platform_cures: &[$((&[$($platform),+], $platform_cure)),*],
        }),*];
    };
}

known_failures! {
    LocalDisk "A full local disk" {
        signs: "no space left on device", "ephemeral-storage", "ephemeral local storage", "usage of emptydir volume",
            "diskpressure", "disk quota exceeded", "could not find any valid local directory", "local-dirs are bad",
            "failed to create local dir";
        proof: "the node's disk was over 90% full";
        cure: "give the disks under spark.local.dir more room, or spread the shuffle and spill over more executors";
        on Kubernetes: "mount a larger volume named spark-local-dir-1, or request more ephemeral-storage in the executor's pod template";
        on Yarn: "give the disks under yarn.nodemanager.local-dirs more room, or spread the shuffle and spill over more nodes";
        on Emr: "attach larger EBS volumes to the core and task nodes; on EKS or Serverless, give the executors more disk";
        on Dataproc: "give the workers larger disks or local SSDs";
        on Databricks: "turn on autoscaling local storage, or use a worker type with more local disk";
        on Glue: "use a larger worker type or more workers, for their local disk";
    }
    Threads "Running out of threads" {
        signs: "unable to create native thread", "unable to create new native thread", "can't start new thread";
        cure: "close the clients and thread pools that tasks open, or raise the limit on processes (ulimit -u); more heap does not help";
        on Kubernetes: "close the clients and thread pools that tasks open, or raise the kubelet's podPidsLimit; more heap does not help";
    }
    OpenFiles "Running out of file handles" {
        signs: "too many open files";
        cure: "close the files and connections that tasks open, or raise the limit (ulimit -n)";
    }
    Metaspace "Running out of Metaspace" {
        signs: "metaspace", "compressed class space", "permgen space";
        proof: "the executor's stderr names Metaspace";
        cure: "raise or remove -XX:MaxMetaspaceSize in the extraJavaOptions; more heap does not help";
    }
    DirectMemory "Running out of direct memory" {
        signs: "direct buffer memory", "outofdirectmemoryerror";
        cure: "raise -XX:MaxDirectMemorySize in spark.executor.extraJavaOptions, with as much more overhead, or use more shuffle partitions";
    }
    OffHeap "Running out of off-heap memory" {
        signs: "off-heap execution memory", "photon ran out of memory";
        cure: "give each task less data, or each executor fewer cores";
    }
    ValueTooLarge "A value over the JVM's limit of 2 GB" {
        signs: "requested array size exceeds vm limit", "cannot grow bufferholder", "required array length";
        cure: "split the row or group that grows so large; no amount of memory holds it";
    }
    BroadcastTooLarge "A broadcast that is too large" {
        signs: "not enough memory to build and broadcast", "cannot broadcast the table";
        cure: "remove the broadcast hint from that table, or set spark.sql.autoBroadcastJoinThreshold=-1";
    }
    Heap "Running out of heap" {
        signs: "outofmemoryerror", "java heap space", "gc overhead limit exceeded", "unable_to_acquire_memory", "jvm oom";
        proof: "the executor's stdout or stderr has an OutOfMemoryError for the heap";
        cure: "give each task less data to hold at once";
    }
    DriverHeap "The driver running out of heap" {
        cure: "collect or broadcast less data";
    }
    ContainerMemory "A container killed for its memory" {
        signs: "exceeding memory limits", "exceeding physical memory", "beyond physical memory", "oomkilled",
            "exceeding virtual memory", "beyond virtual memory";
        hints: "low on resource: memory" or Reclaimed;
        proof: "the node's kernel log (dmesg) or the pod's status names an out-of-memory kill";
        cure: "use machines with more memory for each core, or give each executor fewer cores";
    }
    PythonMemory "A Python worker running out of memory" {
        signs: "memoryerror";
        proof: "the node's kernel log (dmesg) shows a Python process killed for its memory";
        cure: "hold fewer rows at once in the Python function";
    }
    PythonCrash "A crash of a Python worker" {
        hints: "python worker exited unexpectedly" or PythonMemory;
        proof: "the executor's stderr has a segmentation fault or a fatal Python error";
        cure: "run it again with spark.python.worker.faulthandler.enabled=true, which shows the Python line that crashed";
    }
    JvmCrash "A crash of the JVM" {
        signs: "core dumped", "sigsegv", "fatal error has been detected";
        cure: "read hs_err_pid*.log or the executor's stdout, which names the native library that crashed";
    }
    Reclaimed "Losing a node" {
        signs: "preempted", "preemption", "decommission", "spot instance", "node shutdown", "worker lost";
        hints: "released on a *lost* node" or LocalDisk, "deleted by a user or the framework" or Killed;
        proof: "the cluster's own history shows the node being reclaimed or removed";
        cure: "run fewer of the executors on spot or preemptible nodes";
        on Emr: "keep the core nodes on demand, and give the spot fleet more instance types";
        on Databricks: "use fewer spot workers, with fallback to on-demand";
    }
    HeartbeatTimeout "An executor that stopped answering" {
        hints: "heartbeat timed out" or Heap, "unable to send heartbeats" or Heap;
        proof: "the node was overloaded or unreachable at that time";
        cure: "look for long GC pauses in the executor's log, and at that node's load and network";
    }
    BroadcastTimeout "A broadcast that timed out" {
        signs: "could not execute broadcast in";
        cure: "cache the small side before the join, or remove its broadcast hint";
    }
    ResultSize "A result over the driver's limit" {
        signs: "maxresultsize";
        cure: "write the rows to storage, or aggregate them before collecting";
    }
    TaskTooLarge "A task that is too large to send" {
        signs: "exceeds max allowed: spark.rpc.message.maxsize";
        cure: "broadcast the large value that the task carries or read it from storage, or raise spark.rpc.message.maxSize";
    }
    KryoBuffer "A value too large for Kryo's buffer" {
        signs: "buffer overflow. available", "kryo_buffer_overflow";
        cure: "use more partitions, so that each sends less at once";
    }
    NotSerializable "An object that cannot be serialized" {
        signs: "notserializableexception", "not serializable", "picklingerror", "cannot pickle", "pickleexception";
        cure: "create that object inside the task, as in mapPartitions, and return only plain values";
    }
    MissingModule "A Python module that executors lack" {
        signs: "modulenotfounderror", "no module named", "importerror";
        cure: "install it on the executors, or ship it with --py-files or a packed environment in --archives";
        on Kubernetes: "add it to the executors' image, or ship it with --py-files";
        on Emr: "install it on every node with a bootstrap action, or ship a packed environment in --archives";
        on Dataproc: "add it to the cluster property dataproc:pip.packages, or ship it with --py-files";
        on Databricks: "install it as a library of the cluster or job, or with %pip";
        on Glue: "add it to the job parameter --additional-python-modules";
    }
    PythonVersion "Two versions of Python" {
        signs: "python_version_mismatch", "python in worker has different version";
        cure: "point PYSPARK_PYTHON at the same minor version of Python as the driver has";
    }
    MissingClass "A class that is missing or of another version" {
        signs: "classnotfoundexception", "noclassdeffounderror", "nosuchmethoderror", "nosuchfielderror",
            "abstractmethoderror", "invalidclassexception", "unsupportedclassversionerror";
        cure: "ship its jar with --jars or --packages, built for this version of Spark and Scala";
        on Databricks: "install its jar as a library of the cluster, built for this runtime's Spark and Scala";
        on Glue: "add its jar to the job parameter --extra-jars, built for this version of Spark and Scala";
    }
    ConnectionPool "An empty connection pool" {
        signs: "timeout waiting for connection from pool", "acquire operation took longer than";
        cure: "raise spark.hadoop.fs.s3a.connection.maximum, and close the streams that your own code opens";
        on Emr, Glue: "raise spark.hadoop.fs.s3.maxConnections (fs.s3a.connection.maximum for s3a://), and close the streams that your own code opens";
    }
    Throttled "Throttling by a store or service" {
        signs: "slowdown", "please reduce your request rate", "too many requests", "toomanyrequests", "ratelimitexceeded",
            "serverbusy", "is over the account limit", "throttlingexception", "awsservicethrottledexception";
        cure: "read and write fewer, larger files, or run fewer tasks at once";
        on Emr, Glue: "read and write fewer, larger files, run fewer tasks at once, or raise spark.hadoop.fs.s3.maxRetries";
    }
    Credentials "Credentials that expired or are missing" {
        signs: "expiredtoken", "token has expired", "token is expired", "invalidaccesskeyid", "no aws credentials",
            "unable to load aws credentials", "can't be found in cache", "no valid credentials provided";
        cure: "give the executors credentials that renew themselves, such as a role or a keytab";
    }
    Permission "A missing permission" {
        signs: "accessdenied", "access denied", "permission denied", "accesscontrolexception", "403 forbidden",
            "status code: 403", "authorizationpermissionmismatch", "permissionerror";
        cure: "grant that access to the identity that the executors run as, which may not be the driver's";
    }
    FetchFailed "Shuffle data that could not be fetched" {
        signs: "fetchfailedexception", "missing an output location";
        cure: "look for long GC pauses, a restart or a full disk on the host that served the shuffle";
    }
    FileVanished "A file that is no longer there" {
        signs: "filenotfoundexception", "file_not_exist", "underlying files have been updated", "nosuchkey",
            "remotefilechangedexception";
        cure: "keep other jobs, and this one, from overwriting the input while it is read; after a change, run REFRESH TABLE";
    }
    SchemaMismatch "A file whose schema differs" {
        signs: "schemacolumnconvertnotsupported", "parquet column cannot be converted", "parquet_column_data_type_mismatch",
            "parquetdecodingexception", "cannot_merge_schemas", "failed merging schema", "is not a valid external type";
        cure: "read those files with the type that they were written with and cast it, or rewrite them";
    }
    CorruptInput "Input that cannot be parsed" {
        signs: "is not a parquet file", "cannot_read_file_footer", "could not read footer", "malformed orc",
            "malformed_record_in_parsing", "malformed records are detected", "badrecordexception", "not a gzip file",
            "unexpected end of input stream", "checksumexception";
        cure: "repair or remove that file; to skip bad records of CSV or JSON, read with mode=PERMISSIVE";
    }
    BadValue "A value that a cast or calculation rejects" {
        signs: "cast_invalid_input", "cast_overflow", "divide_by_zero", "arithmetic_overflow", "cannot_parse_timestamp",
            "numeric_value_out_of_range", "invalid_array_index", "sparknumberformatexception", "sparkarithmeticexception",
            "sparkdatetimeexception";
        cure: "filter out or repair such values, or use try_cast, try_divide and their like, which give NULL";
    }
    Killed "An executor killed from outside" {
        proof: "a person or a script stopped it";
        cure: "read the node's kernel log (dmesg), and ask what else stops processes there";
    }
    ExecutorLost "Losing an executor" {
        cure: "read the executor's own log, and its node's";
    }
    StuckTasks "Tasks that never ended" {
        cure: "take a thread dump of that executor, and put a timeout on each call that tasks make to another system";
    }
    Shutdown "A shutdown of the SparkContext" {
        signs: "sparkcontext was shut down", "sparkcontext has been shutdown", "stopped sparkcontext";
        cure: "read the end of the driver's own log: the driver failed or was stopped, and no task caused that";
    }
    Cancelled "A cancelled job" {
        cure: "find who cancelled it: a person, a timeout, or an error in another thread of the driver";
    }
    Driver "A failure in the driver" {
        cure: "read the driver's own log, since the event log has no error";
        on Yarn, Emr, Dataproc: "read the driver's own log (yarn logs -applicationId), since the event log has no error";
    }
    Exception "An exception" {
        cure: "fix that exception, or retry inside the task if it comes from another system";
    }
}

/// What a message says of a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reading {
    pub cause: FailureCause,
    /// The other cause that its signs allow.
    pub alternative: Option<FailureCause>,
}

/// As YARN, Kubernetes and Spark's own workers report it.
pub static EXIT_CODE: LazyLock<Regex> =
    LazyLock::new(|| constant(r"(?i-u)(?:exit status:|exit code(?: is)?|exited with code) (-?[0-9]{1,3})\b"));

impl FailureCause {
    pub(crate) fn known(self) -> &'static KnownFailure {
        &KNOWN_FAILURES[self as usize]
    }

    /// Whether some kind of memory ran out.
    pub(crate) fn is_memory(self) -> bool {
        use FailureCause::*;
        matches!(
            self,
            Heap | DriverHeap | ContainerMemory | PythonMemory | OffHeap | DirectMemory | Metaspace | Threads
        ) || matches!(self, BroadcastTooLarge | ValueTooLarge)
    }

    /// Whether the work was stopped, and did not fail by itself.
    pub(crate) fn is_interruption(self) -> bool {
        matches!(self, Self::Shutdown | Self::Cancelled)
    }

    pub(crate) fn cure(self, platform: Platform) -> &'static str {
        let own = self.known().platform_cures.iter().find(|(platforms, _)| platforms.contains(&platform));
        own.map_or(self.known().cure, |&(_, cure)| cure)
    }
}

impl Reading {
    pub fn certain(cause: FailureCause) -> Self {
        Self { cause, alternative: None }
    }

    fn either(cause: FailureCause, other: FailureCause) -> Self {
        Self { cause, alternative: Some(other) }
    }

    /// The other possible cause, and how to tell the two apart.
    pub fn doubt(self) -> Option<String> {
        let (likely, other) = (self.cause.known(), self.alternative?.known());
        let title = other.title[..1].to_lowercase() + &other.title[1..];
        Some(format!("The signs also fit {title}: then {}. With the likelier cause, {}.", other.proof, likely.proof))
    }

    /// `None` if it has no known sign.
    pub fn of_message(message: &str) -> Option<Self> {
        let message = message.to_lowercase();
        KNOWN_FAILURES.iter().find_map(|known| {
            if known.signs.iter().any(|sign| message.contains(sign)) {
                return Some(Self::certain(known.cause));
            }
            let hint = known.hints.iter().find(|(hint, _)| message.contains(hint));
            hint.map(|&(_, other)| Self::either(known.cause, other))
        })
    }

    /// Of the reason why an executor went.
    pub fn of_loss(reason: &str, conf: &Conf) -> Self {
        use FailureCause::*;
        if let Some(reading) = Self::of_message(reason) {
            return reading;
        }
        let is_on_yarn = matches!(conf.platform, Yarn | Emr | Dataproc);
        let options = [&settings::JAVA_OPTIONS, &settings::DEFAULT_JAVA_OPTIONS].map(|options| conf.get(options));
        let handler = options.iter().find_map(|options| options.split_once("OnOutOfMemoryError"));
        // Without a handler of the user's or of EMR's, Spark on YARN has a JVM with a full heap send itself SIGTERM.
        let heap_sends_sigkill = handler.map_or(conf.platform == Emr, |(_, command)| command.contains("kill -9"));
        match EXIT_CODE.captures(reason).and_then(|code| code[1].parse::<i32>().ok()) {
            // Any OutOfMemoryError ends an executor so.
            Some(52) => Self::either(Heap, Metaspace),
            Some(53) => Self::certain(LocalDisk),
            Some(56) => Self::either(HeartbeatTimeout, Heap),
            Some(134 | 139) => Self::certain(JvmCrash),
            Some(137) if heap_sends_sigkill => Self::either(Heap, ContainerMemory),
            Some(137) if conf.platform.has_containers() => Self::either(ContainerMemory, Reclaimed),
            Some(137) => Self::either(Killed, ContainerMemory),
            Some(143) if is_on_yarn && !heap_sends_sigkill => Self::either(Heap, Reclaimed),
            Some(143) => Self::either(Reclaimed, Killed),
            _ => Self::certain(ExecutorLost),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::FailureCause::*;
    use super::*;
    use crate::spark::{Settings, Version};

    #[test]
    fn each_sign_leads_to_its_own_cause_and_each_doubt_can_be_settled() {
        for known in KNOWN_FAILURES {
            for sign in known.signs {
                assert_eq!(Reading::of_message(sign), Some(Reading::certain(known.cause)), "{sign}");
            }
            for (hint, other) in known.hints {
                assert!(!known.proof.is_empty() && !other.known().proof.is_empty(), "{hint}");
            }
        }
    }

    #[test]
    fn an_exit_code_is_read_by_the_platform() {
        let none = Settings::default();
        let cause = |platform, reason| Reading::of_loss(reason, &Conf::new(Version(3, 5), platform, &none)).cause;
        assert_eq!(cause(Emr, "Exit status: 137."), Heap);
        assert_eq!(cause(Yarn, "Exit status: 137."), ContainerMemory);
        assert_eq!(cause(Yarn, "Container from a bad node. Exit status: 143."), Heap);
        assert_eq!(cause(Kubernetes, "exited with exit code 143(unexpected)"), Reclaimed);
        assert_eq!(cause(Platform::Standalone, "Command exited with code 137"), Killed);
        assert_eq!(cause(Platform::Standalone, "Command exited with code 524"), ExecutorLost);
    }
}
