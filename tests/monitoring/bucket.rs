//! `watch` on an object store, against a loopback server that lists and serves as S3 does.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use itertools::Itertools;
use tiny_http::{Header, Response, Server};

use crate::common::{Scratch, lines};
use crate::support::Watch;
use crate::watch::{task_ends, text};

#[derive(Default)]
struct Bucket {
    objects: BTreeMap<String, String>,
    downloads: Vec<String>,
}

impl Bucket {
    fn answer(&mut self, url: &str) -> String {
        if let Some(key) = url.strip_prefix("/logs/").filter(|key| self.objects.contains_key(*key)) {
            self.downloads.push(key.to_owned());
            return self.objects[key].clone();
        }
        let now = jiff::Timestamp::now();
        let entry = |(key, content): (&String, &String)| {
            format!(
                "<Contents><Key>{key}</Key><Size>{}</Size><LastModified>{now}</LastModified></Contents>",
                content.len()
            )
        };
        format!("<ListBucketResult>{}</ListBucketResult>", self.objects.iter().map(entry).join(""))
    }
}

#[test]
fn each_rolled_part_is_downloaded_once_while_the_application_runs() {
    let (server, bucket) = (Server::http("127.0.0.1:0").unwrap(), Arc::<Mutex<Bucket>>::default());
    let (endpoint, shared, home) = (format!("http://{}", server.server_addr()), Arc::clone(&bucket), Scratch::new());
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let body = shared.lock().unwrap().answer(request.url());
            let headers = ["ETag: \"1\"", "Last-Modified: Fri, 01 Jan 2027 00:00:00 GMT"];
            let response = Response::from_string(body).with_chunked_threshold(usize::MAX);
            let _ = request
                .respond(headers.iter().fold(response, |all, one| all.with_header(one.parse::<Header>().unwrap())));
        }
    });
    let environment = [
        ("HOME", home.path().to_str().unwrap()),
        ("AWS_ENDPOINT_URL", &endpoint),
        ("AWS_ACCESS_KEY_ID", "dummy-key"),
        ("AWS_SECRET_ACCESS_KEY", "dummy-secret"),
        ("AWS_REGION", "us-east-1"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
    ];
    let watch = Watch::with_environment("s3://logs/".as_ref(), &[], &environment);
    assert_eq!(watch.settled().sum("emberlens_watch_applications"), Some(0.0));

    let put = |name: &str, content| bucket.lock().unwrap().objects.insert(format!("eventlog_v2_a/{name}"), content);
    let log = lines("jobs/demo.zstd");
    let third = log.len() / 3;
    put("appstatus_a.inprogress", String::new());
    for number in 1..=2 {
        put(&format!("events_{number}_a"), text(&log[(number - 1) * third..number * third]));
        watch.until("emberlens_tasks_total", task_ends(&log[..number * third]));
    }
    watch.settled();
    assert_eq!(bucket.lock().unwrap().downloads, ["eventlog_v2_a/events_1_a", "eventlog_v2_a/events_2_a"]);
    put("events_3_a", text(&log[2 * third..]));
    assert_eq!(watch.until("emberlens_application_running", Some(0.0)).sum("emberlens_tasks_total"), task_ends(&log));
}
