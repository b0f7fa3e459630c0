//! S3, Google Cloud Storage and Azure. All async code of the program is in here, on a runtime that starts on first use.

mod aws;
mod cloud;
mod connect;
mod errors;
mod odd_keys;
mod transport;

use std::collections::HashSet;
use std::io::{self, Cursor, Read};
use std::sync::{Arc, LazyLock};

use backon::BlockingRetryable;
use connect::Bucket;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use object_store::list::PaginatedListOptions;
use object_store::path::Path;
use object_store::{GetOptions, GetRange, ObjectMeta, ObjectStoreExt};
use tokio::runtime::Runtime;

use super::File;
use super::download::{BACKOFF, Body, Download, DownloadSource};
use super::layout::is_junk;

/// Its one thread only keeps the timers. Requests run on the threads that ask for them.
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    runtime.expect("the system has threads to give")
});

/// The object with this key, else those under it. A key is taken letter for letter, as the clouds' own tools take it.
pub(super) fn list(scheme: &str, rest: &str) -> io::Result<Vec<File>> {
    let (authority, key) = rest.split_once('/').unwrap_or((rest, ""));
    let bucket = Bucket::open(scheme, authority, key)?;
    let prefix = Path::parse(key).map_err(|error| bucket.explain(&error.into()))?;
    let may_be_object = !key.is_empty() && !key.ends_with('/');
    let objects = find(&bucket, &prefix, may_be_object).map_err(|error| bucket.explain(&error))?;
    let folders: HashSet<_> =
        objects.iter().flat_map(|object| ancestors(object.location.as_ref())).map(str::to_owned).collect();
    let is_file = |object: &ObjectMeta| {
        let key = object.location.as_ref();
        let is_marker =
            object.size == 0 && (folders.contains(key) || key.ends_with("_$folder$") || object.location == prefix);
        !is_marker && !key.get(prefix.as_ref().len()..).unwrap_or_default().split('/').any(is_junk)
    };
    let file = |object: ObjectMeta| {
        let modified = u64::try_from(object.last_modified.timestamp_millis()).ok();
        File {
            path: format!("{scheme}://{authority}/{}", object.location),
            size: Some(object.size),
            modified,
            version: object.e_tag.map(|tag| tag.replace('"', "")).or(modified.map(|time| time.to_string())),
            content: Download::of(Object { bucket: Arc::clone(&bucket), key: object.location, size: object.size }),
        }
    };
    let odd = io::Error::other("its key has an empty, `.` or `..` part. Copy it to a plain key");
    let unnamed = bucket.odd_keys.take_under(prefix.as_ref()).into_iter();
    let unnamed = unnamed.map(|key| File::unlisted(format!("{scheme}://{authority}/{key}"), &odd));
    Ok(objects.into_iter().filter(is_file).map(file).chain(unnamed).collect())
}

fn ancestors(key: &str) -> impl Iterator<Item = &str> {
    key.match_indices('/').map(|(at, _)| &key[..at])
}

fn find(bucket: &Bucket, prefix: &Path, may_be_object: bool) -> object_store::Result<Vec<ObjectMeta>> {
    let mut refusal = None;
    if may_be_object {
        match RUNTIME.block_on(bucket.store.head(prefix)) {
            // An empty object can be a folder's marker.
            Ok(object) if object.size > 0 => return Ok(vec![object]),
            Ok(_) | Err(object_store::Error::NotFound { .. }) => {}
            // The answer to a HEAD has no body, so it takes a listing to learn the reason.
            Err(error) if errors::is_refusal(&error) => refusal = Some(error),
            Err(error) => return Err(error),
        }
    }
    let objects = under(bucket, prefix)?;
    refusal.filter(|_| objects.is_empty()).map_or(Ok(objects), Err)
}

/// Page by page, since object_store retries a page that does not begin but not one that breaks off.
fn under(bucket: &Bucket, prefix: &Path) -> object_store::Result<Vec<ObjectMeta>> {
    let folder = (!prefix.as_ref().is_empty()).then(|| format!("{prefix}/"));
    let (mut objects, mut options) = (Vec::new(), PaginatedListOptions::default());
    loop {
        let request = || RUNTIME.block_on(bucket.store.list_paginated(folder.as_deref(), options.clone()));
        let page = request.retry(BACKOFF).when(errors::is_broken_page).call()?;
        objects.extend(page.result.objects);
        options.page_token = page.page_token.filter(|token| !token.is_empty());
        if options.page_token.is_none() {
            return Ok(objects);
        }
    }
}

struct Object {
    bucket: Arc<Bucket>,
    key: Path,
    size: u64,
}

impl DownloadSource for Object {
    /// Enough to hide 50 ms a request behind logs that take a millisecond each.
    const AT_ONCE: usize = 96;

    fn open(&self, offset: u64, version: &mut Option<String>) -> io::Result<Body> {
        // A range that starts at the end is an error to a store.
        if offset == self.size {
            return Ok(Box::new(io::empty()));
        }
        let range = (offset > 0).then_some(GetRange::Offset(offset));
        let options = GetOptions { range, if_match: version.clone(), ..Default::default() };
        let answer = RUNTIME.block_on(self.bucket.store.get_opts(&self.key, options));
        let answer = answer.map_err(|error| self.bucket.explain(&error))?;
        version.clone_from(&answer.meta.e_tag);
        let bucket = Arc::clone(&self.bucket);
        let chunks = answer.into_stream().map_err(move |error| bucket.explain(&error)).boxed();
        Ok(Box::new(Blocking { chunks, current: Cursor::default(), ended: false }))
    }
}

struct Blocking<Chunk> {
    chunks: BoxStream<'static, io::Result<Chunk>>,
    current: Cursor<Chunk>,
    ended: bool,
}

impl<Chunk: AsRef<[u8]>> Read for Blocking<Chunk> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.ended && self.current.position() == self.current.get_ref().as_ref().len() as u64 {
            match RUNTIME.block_on(self.chunks.try_next())? {
                Some(chunk) => self.current = Cursor::new(chunk),
                None => self.ended = true,
            }
        }
        self.current.read(buffer)
    }
}
