//! HDFS, through the name node's WebHDFS interface, which needs no Hadoop libraries.

use std::io;

use serde::Deserialize;
use url::Url;

use super::File;
use super::client::{self, Client};
use super::download::{Body, Download, DownloadSource};
use super::layout::{is_in_progress, is_junk, is_part};
use crate::http::variable;

const ADDRESS_VARIABLE: &str = "EMBERLENS_WEBHDFS_URL";
/// Hadoop 3's ports for HTTP and HTTPS.
const PORTS: (u16, u16) = (9870, 9871);
const CLIENT: Client = Client {
    authorization: None,
    when_denied: "Set HADOOP_USER_NAME to a user who may read it or, under Kerberos, EMBERLENS_WEBHDFS_TOKEN to a delegation token. \
        A standby name node answers the same: set EMBERLENS_WEBHDFS_URL to the active one",
    when_absent: "Set EMBERLENS_WEBHDFS_URL to the web address of the active name node, such as http://HOST:9870",
};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ListStatusResponse {
    file_statuses: FileStatuses,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct FileStatuses {
    file_status: Vec<FileStatus>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FileStatus {
    /// Empty when the path that was listed is itself a file.
    path_suffix: String,
    #[serde(rename = "type")]
    kind: String,
    length: u64,
    modification_time: u64,
}

/// A path on a name node.
#[derive(Clone)]
struct HdfsPath {
    /// As the user would write it.
    shown: String,
    url: Url,
}

impl HdfsPath {
    fn child(&self, name: &str) -> Self {
        if name.is_empty() {
            return self.clone();
        }
        Self { shown: format!("{}/{name}", self.shown), url: client::join(&self.url, [name]) }
    }

    fn request(&self, parameters: &[(&str, &str)]) -> Url {
        let mut url = self.url.clone();
        url.query_pairs_mut().extend_pairs(parameters);
        url
    }

    fn walk(&self, files: &mut Vec<File>) -> io::Result<()> {
        let listing: ListStatusResponse = CLIENT.json(&self.request(&[("op", "LISTSTATUS")]))?;
        let statuses = listing.file_statuses.file_status;
        // Of a rolling log, only the status file is named as being in progress.
        let is_rolling =
            statuses.iter().any(|status| is_part(&status.path_suffix) && is_in_progress(&status.path_suffix));
        for status in statuses.iter().filter(|status| !is_junk(&status.path_suffix)) {
            let node = self.child(&status.path_suffix);
            if status.kind == "FILE" {
                files.push(node.file(status, is_rolling));
            } else if !status.path_suffix.is_empty() {
                let error = node.walk(files).err().filter(|error| error.kind() != io::ErrorKind::NotFound);
                files.extend(error.map(|error| File::unlisted(node.shown, &error)));
            }
        }
        Ok(())
    }

    fn file(self, status: &FileStatus, is_rolling: bool) -> File {
        // The name node learns the length and time of an open file only when a block ends.
        let is_current = !is_rolling && !is_in_progress(&self.shown);
        File {
            path: self.shown.clone(),
            size: Some(status.length),
            modified: is_current.then_some(status.modification_time),
            version: is_current.then(|| status.modification_time.to_string()),
            content: Download::of(self),
        }
    }
}

impl DownloadSource for HdfsPath {
    const AT_ONCE: usize = 16;

    /// The name node redirects this to a data node.
    fn open(&self, offset: u64, _version: &mut Option<String>) -> io::Result<Body> {
        CLIENT.body(&self.request(&[("op", "OPEN"), ("offset", &offset.to_string())]))
    }
}

/// The port in an `hdfs://` URL is that of another protocol, so only its host is of use.
fn name_node(scheme: &str, authority: &str) -> io::Result<Url> {
    let (protocol, usual_port) = if scheme == "swebhdfs" { ("https", PORTS.1) } else { ("http", PORTS.0) };
    let (host, port) = authority.rsplit_once(':').unwrap_or((authority, ""));
    match variable(ADDRESS_VARIABLE).filter(|_| scheme == "hdfs" || authority.is_empty()) {
        Some(address) => {
            client::parse(&address).map_err(|error| io::Error::other(format!("in {ADDRESS_VARIABLE}, {error}")))
        }
        None if authority.is_empty() => Err(io::Error::other(format!("it names no host. {}", CLIENT.when_absent))),
        None if scheme == "hdfs" || port.is_empty() => client::parse(&format!("{protocol}://{host}:{usual_port}")),
        None => client::parse(&format!("{protocol}://{authority}")),
    }
}

pub(super) fn list(scheme: &str, rest: &str) -> io::Result<Vec<File>> {
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    if authority.contains('@') || path.contains("delegation=") {
        return Err(io::Error::other(format!("credentials do not belong in the URL. {}", CLIENT.when_denied)));
    }
    let segments = ["webhdfs", "v1"].into_iter().chain(path.split('/').filter(|segment| !segment.is_empty()));
    let mut url = client::join(&name_node(scheme, authority)?, segments.chain(path.is_empty().then_some("")));
    let token = variable("EMBERLENS_WEBHDFS_TOKEN").map(|token| ("delegation", token));
    let login = token.or_else(|| Some(("user.name", variable("HADOOP_USER_NAME").or_else(|| variable("USER"))?)));
    url.query_pairs_mut().extend_pairs(login.iter().map(|(name, value)| (name, value)));
    let mut files = Vec::new();
    HdfsPath { shown: format!("{scheme}://{}", rest.trim_end_matches('/')), url }.walk(&mut files)?;
    Ok(files)
}
