//! Object stores: MinIO and Azurite, and mocks for the answers that only the clouds give.

use std::path::Path;

use assert_cmd::Command;
use serde_json::{Value, json};

use crate::common::{Scratch, emberlens, report, testdata};
use crate::logs::{batch, bytes, idle, json_of, mixed_fleet, refused, rooted};
use crate::mocks::{Server, answer, unescape, with_header};
use crate::proxy::{ALL_FAULTS, Fault, Proxy, TIMEOUT};
use crate::servers::{Service, address, get, program, wait_for};

const KEY: &str = "dummy-key";
const SECRET: &str = "dummy-s3cr3t";

/// Dummy keys and a loopback endpoint for every cloud, so that no credential chain looks further.
fn settings(port: u16, home: &Scratch) -> Vec<(&'static str, String)> {
    let endpoints =
        ["AWS_ENDPOINT_URL", "AZURITE_BLOB_STORAGE_URL", "GOOGLE_BASE_URL"].map(|name| (name, address(port)));
    let others = [
        ("HOME", home.path().to_str().unwrap()),
        ("AWS_ACCESS_KEY_ID", KEY),
        ("AWS_SECRET_ACCESS_KEY", SECRET),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("AZURE_STORAGE_USE_EMULATOR", "true"),
        ("GOOGLE_BEARER_TOKEN", SECRET),
        ("GOOGLE_ALLOW_HTTP", "true"),
    ];
    endpoints.into_iter().chain(others.map(|(name, value)| (name, value.to_owned()))).collect()
}

impl Service {
    fn upload(&self, cloud: &str, folder: &Path) {
        let mut upload = program("python3", &self.home);
        upload
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fleet/upload.py"))
            .args([cloud, &address(self.port)])
            .arg(folder);
        assert!(upload.envs(settings(self.port, &self.home)).status().unwrap().success());
    }

    fn emberlens(&self, port: u16, args: &[&str]) -> Command {
        let mut command = emberlens();
        command.args(args).envs(settings(port, &self.home));
        command
    }

    /// What holds for every store that has the mixed fleet at `url`.
    fn check(&self, url: &str, logs: &Scratch) {
        let expected = rooted(&json_of(&mut batch(logs.path().join("fleet"))), logs.path().join("fleet"));
        let plain = Proxy::start(self.port, &[]);
        let downloads = |proxy: &Proxy, flag| -> Vec<String> {
            let fleet = json_of(self.emberlens(proxy.port, &["batch", url, flag]).env("EMBERLENS_TIMEOUT", TIMEOUT));
            assert_eq!(rooted(&fleet, url), expected);
            proxy
                .take_requests()
                .into_iter()
                .filter(|head| head.starts_with("get") && !head.contains("prefix="))
                .collect()
        };
        assert_eq!(downloads(&plain, "--full").len(), 13, "one request for each file");
        assert_eq!(downloads(&plain, "--full").len(), 0, "a cached run downloads nothing");
        let through_faults = downloads(&Proxy::start(self.port, ALL_FAULTS), "--no-cache");
        assert!(through_faults.iter().any(|head| head.contains("range: bytes=")));

        let analyze = |port, path: &str| json_of(&mut self.emberlens(port, &[&format!("{url}/{path}")]));
        let often_broken = Proxy::start(self.port, &[Fault::Drop; 12]);
        assert_eq!(analyze(often_broken.port, "backup/orders"), report(testdata("jobs/demo.zstd")));
        assert!(often_broken.take_requests().iter().any(|head| head.contains("if-match")));
        assert_eq!(analyze(self.port, "team a/orders + more %20.zstd"), report(testdata("jobs/demo.zstd")));
        assert_eq!(analyze(self.port, "eventlog_v2_a"), report(testdata("ci/run-03.zstd")));
        refused(&mut self.emberlens(self.port, &["batch", &format!("{url}/tea")]), "nothing is stored there");
        refused(&mut self.emberlens(self.port, &["batch", &url.replacen("logs", "other", 1)]), "no such bucket");
    }
}

#[test]
#[ignore = "needs MinIO"]
fn s3_gives_the_report_of_the_same_folder_on_disk() {
    let minio = Service::start("minio", |command, port| {
        command.args(["server", "data", "--address", &format!("127.0.0.1:{port}")]);
        command.envs([
            ("MINIO_ROOT_USER", KEY),
            ("MINIO_ROOT_PASSWORD", SECRET),
            ("MINIO_BROWSER", "off"),
            ("MINIO_UPDATE", "off"),
        ]);
    });
    wait_for("MinIO", || get(&format!("{}/minio/health/cluster", address(minio.port))).is_some());
    let logs = mixed_fleet();
    for run in 0..1100 {
        logs.file(&format!("many/day {}/app+{run}", run % 7), idle(&format!("app-{run}"), "etl", 1).text());
    }
    minio.upload("s3", logs.path());
    minio.check("s3://logs/fleet", &logs);

    let run = |args: &[&str]| minio.emberlens(minio.port, args);
    for url in ["s3a://logs/many/", "s3n://logs/many"] {
        let totals = &json_of(&mut run(&["batch", url, "--no-cache"]))["totals"];
        assert_eq!(
            json!([totals["applications"], totals["wasted"]["core_hours"], totals["other_files"]]),
            json!([1100, 2200.0, 0])
        );
    }
    let log = "s3://logs/fleet/notebook.zstd";
    assert!(
        !refused(run(&[log]).env("AWS_SECRET_ACCESS_KEY", "wrong-s3cr3t"), "denied (SignatureDoesNotMatch)")
            .contains("s3cr3t")
    );
}

#[test]
#[ignore = "needs Azurite"]
fn azure_gives_the_report_of_the_same_folder_on_disk() {
    let azurite = Service::start("azurite-blob", |command, port| {
        command.args([
            "--blobHost",
            "127.0.0.1",
            "--blobPort",
            &port.to_string(),
            "--skipApiVersionCheck",
            "--disableTelemetry",
        ]);
    });
    let logs = mixed_fleet();
    azurite.upload("azure", logs.path());
    azurite.check("abfss://logs@devstoreaccount1.dfs.core.windows.net/fleet", &logs);
    let blob = "wasbs://logs@devstoreaccount1.blob.core.windows.net/fleet/notebook.zstd";
    assert_eq!(json_of(&mut azurite.emberlens(azurite.port, &[blob])), report(testdata("jobs/notebook.zstd")));
}

/// The XML API that S3 and Google share. Its one log is there for those who log in with these words.
fn bucket(login_words: &'static [&str]) -> Server {
    let log = bytes("ci/run-01.zstd");
    let object = |key: &str, size| {
        format!(
            "<Contents><Key>{key}</Key><Size>{size}</Size><LastModified>2027-01-02T00:00:00Z</LastModified></Contents>"
        )
    };
    let objects = [
        object("a/", 0),
        object("a/b/", 0),
        object("a/b_$folder$", 0),
        object("a/b/c d+e", log.len()),
        object("a/.c.crc", 8),
        object("a/b//", 0),
    ];
    Server::start(move |url, login| match unescape(url.split('?').next().unwrap()).as_str() {
        _ if !login_words.iter().all(|word| login.contains(word)) => {
            answer(403, format!("<Error><Code>AccessDenied</Code>{login}</Error>"))
        }
        "/logs" => answer(200, format!("<ListBucketResult>{}</ListBucketResult>", objects.concat())),
        "/logs/a/b/c d+e" => with_header(
            with_header(answer(200, log.clone()), "ETag", "1"),
            "Last-Modified",
            "Sat, 02 Jan 2027 00:00:00 GMT",
        ),
        _ => answer(404, ""),
    })
}

fn counts(fleet: &Value) -> Value {
    json!([fleet["totals"]["applications"], fleet["totals"]["other_files"]])
}

#[test]
fn google_cloud_storage_is_read_and_folder_markers_are_no_files() {
    let (home, port) = (Scratch::new(), bucket(&["Bearer", SECRET]).port);
    assert_eq!(counts(&json_of(batch("gs://logs/a").envs(settings(port, &home)))), json!([1, 0]));
    let mut denied = batch("gs://logs/a");
    assert!(
        !refused(denied.envs(settings(port, &home)).env("GOOGLE_BEARER_TOKEN", "s3cr3t"), "gcloud auth")
            .contains("s3cr3t")
    );
}

#[test]
fn an_aws_profile_gives_the_keys_and_the_region() {
    let (home, port) = (Scratch::new(), bucket(&["team-key", "eu-north-1"]).port);
    home.file(".aws/config", "[profile team]\nregion = eu-north-1\n");
    home.file(".aws/credentials", "[team]\naws_access_key_id = team-key\naws_secret_access_key = dummy\n");
    let with_profile = |profile: &str| {
        let mut command = batch("s3://logs/a/");
        command
            .envs(settings(port, &home))
            .env_remove("AWS_ACCESS_KEY_ID")
            .env_remove("AWS_SECRET_ACCESS_KEY")
            .env("AWS_PROFILE", profile);
        command
    };
    assert_eq!(counts(&json_of(&mut with_profile("team"))), json!([1, 0]));
    refused(&mut with_profile("other"), "aws sso login");
    assert!(!refused(batch("s3://logs/a/").envs(settings(port, &home)), "s3:ListBucket").contains(KEY));
}

#[test]
fn a_wrong_region_and_keys_in_the_url_each_get_their_advice() {
    let home = Scratch::new();
    for (status, body, advice) in [
        (301, "<Error><Code>PermanentRedirect</Code></Error>", "in another region. Set AWS_REGION"),
        (
            400,
            "<Error><Code>AuthorizationHeaderMalformed</Code><Region>eu-west-1</Region></Error>",
            "AWS_REGION=eu-west-1",
        ),
    ] {
        let port = Server::start(move |_, _| answer(status, body)).port;
        refused(emberlens().arg("s3://logs/app-1").envs(settings(port, &home)), advice);
    }
    for url in ["s3a://KEY:s3cr3t/x@logs/a", "abfss://logs@account.dfs.core.windows.net/a?sv=1&sig=s3cr3t"] {
        assert!(!refused(batch(url).envs(settings(bucket(&[]).port, &home)), "no credentials").contains("s3cr3t"));
    }
}

#[test]
fn a_key_that_cannot_be_named_fails_alone() {
    let entry = |key: &str| {
        format!("<Contents><Key>{key}</Key><Size>9</Size><LastModified>2027-01-02T00:00:00Z</LastModified></Contents>")
    };
    let page =
        format!("<ListBucketResult>{}</ListBucketResult>", ["a//app-1", "a/./app-2", "a/app-3"].map(entry).concat());
    let server = Server::start(move |url, _| match url.contains("list-type") {
        true => answer(200, page.clone()),
        false => {
            with_header(answer(200, idle("app-3", "etl", 1).text()), "Last-Modified", "Sat, 02 Jan 2027 00:00:00 GMT")
        }
    });
    let fleet = json_of(batch("s3://logs/a/").envs(settings(server.port, &Scratch::new())));
    assert_eq!(json!([fleet["totals"]["applications"], fleet["totals"]["unreadable"]]), json!([1, 2]));
}

#[test]
fn the_endpoint_for_s3_goes_before_a_profiles_general_one_and_needs_a_scheme() {
    let (home, port, wrong) = (Scratch::new(), bucket(&[]).port, bucket(&["no such login"]).port);
    let (own, general) = (address(port), address(wrong));
    home.file(
        ".aws/config",
        format!("[default]\nendpoint_url = {general}\nservices = s\n[services s]\ns3 =\n  endpoint_url = {own}\n"),
    );
    assert_eq!(
        counts(&json_of(batch("s3://logs/a/").envs(settings(port, &home)).env_remove("AWS_ENDPOINT_URL"))),
        json!([1, 0])
    );
    refused(
        batch("s3://logs/a/").envs(settings(port, &home)).env("AWS_ENDPOINT_URL", format!("127.0.0.1:{port}")),
        "must start with http://",
    );
}
