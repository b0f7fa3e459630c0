//! What a tool call may open: only what lies under the server's roots.

use std::io;
use std::path::{Component, Path, PathBuf};

use itertools::Itertools;

use crate::source::{self, File, SourceError};
use crate::{Error, RequestError};

/// What a server would take for a way out of a path, or for the end of one.
const ESCAPES: [&str; 7] = ["%2e", "%2f", "%5c", "%25", "\\", "?", "#"];

pub struct Roots(Vec<Root>);

enum Root {
    /// With every link resolved.
    Local(PathBuf),
    /// As it was typed, in two parts around the place where a path goes on; and without its credentials.
    Remote { address: String, query: String, shown: String },
}

/// A location that may be opened, and the files that were there.
pub(super) struct Allowed {
    pub location: PathBuf,
    pub files: Vec<File>,
}

impl Roots {
    pub fn new(locations: &[PathBuf]) -> Result<Self, Error> {
        let root = |location: &PathBuf| match local(location) {
            Some(path) => {
                path.canonicalize().map(Root::Local).map_err(|error| SourceError::new(source::display(location), error))
            }
            None => {
                let (typed, shown) = (location.to_string_lossy(), source::display(location));
                let (address, query) = typed
                    .split_at(typed.find(['?', '#']).filter(|_| !shown.contains(['?', '#'])).unwrap_or(typed.len()));
                let [address, shown] = [address, &shown].map(|text| text.trim_end_matches('/').to_owned());
                Ok(Root::Remote { address, query: query.to_owned(), shown })
            }
        };
        Ok(Self(locations.iter().map(root).try_collect()?))
    }

    pub(super) fn shown(&self) -> Vec<String> {
        let show = |root: &Root| match root {
            Root::Local(path) => path.display().to_string(),
            Root::Remote { shown, .. } => shown.clone(),
        };
        self.0.iter().map(show).collect()
    }

    /// A location with every file in it, unless a link leads out of the roots.
    pub(super) fn open(&self, asked: &Path) -> Result<Allowed, Error> {
        let location = self.resolve(asked).ok_or_else(outside)?;
        let files = source::list(&location)?;
        if files.iter().all(|file| self.holds(file)) { Ok(Allowed { location, files }) } else { Err(outside()) }
    }

    /// The files at a location, without those that a link leads out to.
    pub(super) fn list(&self, asked: &Path) -> Result<Vec<File>, Error> {
        let files = source::list(&self.resolve(asked).ok_or_else(outside)?)?;
        Ok(files.into_iter().filter(|file| self.holds(file)).collect())
    }

    fn resolve(&self, asked: &Path) -> Option<PathBuf> {
        let Some(path) = local(asked) else {
            return self.0.iter().find_map(|root| root.remote(root.rest_of(&source::display(asked))?));
        };
        let candidates = self.0.iter().filter_map(|root| match root {
            Root::Local(root) => Some(root.join(path)),
            Root::Remote { .. } => None,
        });
        // An agent that runs beside the server names files from its own folder.
        let mut existing =
            candidates.clone().chain(std::path::absolute(path).ok()).filter_map(|path| path.canonicalize().ok());
        let in_remote = || self.0.iter().find_map(|root| root.remote(path.to_str().filter(|_| path.is_relative())?));
        // Whether something exists outside the roots is not told either.
        let is_plain = !path.components().contains(&Component::ParentDir);
        let missing = || candidates.clone().find(|path| is_plain && self.is_missing_inside(path));
        // A pipe would block the server.
        existing
            .find(|path| self.is_inside(path) && (path.is_file() || path.is_dir()))
            .or_else(in_remote)
            .or_else(missing)
    }

    fn is_missing_inside(&self, path: &Path) -> bool {
        let is_missing =
            |path: &Path| path.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound);
        let nearest = path.ancestors().find(|path| !is_missing(path)).and_then(|path| path.canonicalize().ok());
        is_missing(path) && nearest.is_some_and(|path| self.is_inside(&path))
    }

    fn is_inside(&self, resolved: &Path) -> bool {
        self.0.iter().any(|root| matches!(root, Root::Local(root) if resolved.starts_with(root)))
    }

    fn holds(&self, file: &File) -> bool {
        // A server lists only what lies under the address that it was asked for.
        local(Path::new(&file.path)).is_none_or(|path| path.canonicalize().is_ok_and(|path| self.is_inside(&path)))
    }
}

impl Root {
    /// What follows this root in an address.
    fn rest_of<'a>(&self, address: &'a str) -> Option<&'a str> {
        let Self::Remote { shown, .. } = self else { return None };
        address.strip_prefix(shown.as_str()).filter(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// The server and the credentials are always the root's own, whatever a call named.
    fn remote(&self, rest: &str) -> Option<PathBuf> {
        let Self::Remote { address, query, .. } = self else { return None };
        let (rest, lower) = (rest.trim_start_matches('/'), rest.to_lowercase());
        let leads_out = rest.split('/').any(|part| part.trim() == "..")
            || rest.contains(char::is_control)
            || ESCAPES.iter().any(|escape| lower.contains(escape))
            // It could be read as the end of a login.
            || rest.contains('@');
        let separator = if rest.is_empty() { "" } else { "/" };
        (!leads_out).then(|| format!("{address}{separator}{rest}{query}").into())
    }
}

/// `None` for the address of a server.
fn local(location: &Path) -> Option<&Path> {
    match location.to_str().and_then(|text| text.strip_prefix("file://")) {
        Some(path) => Some(Path::new(path)),
        None => (!source::is_url(location)).then_some(location),
    }
}

fn outside() -> Error {
    RequestError::Invalid(
        "that location is outside the roots of this server; list_applications gives the logs that it may open"
            .to_owned(),
    )
    .into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolved(root: &str, asked: &str) -> Option<String> {
        Roots::new(&[root.into()]).unwrap().resolve(Path::new(asked)).map(|location| location.display().to_string())
    }

    #[test]
    fn an_address_stays_under_its_root() {
        assert_eq!(resolved("s3://b/logs/", "s3://b/logs/app-1").unwrap(), "s3://b/logs/app-1");
        assert_eq!(resolved("s3://b/logs", "app-1").unwrap(), "s3://b/logs/app-1");
        for asked in
            ["s3://b/logs-2/a", "s3://b/logs/../a", "s3://c/logs/a", "s3://b/logs/%2E%2E/a", "../a", "/etc/passwd"]
        {
            assert_eq!(resolved("s3://b/logs", asked), None, "{asked}");
        }
    }

    #[test]
    fn credentials_go_only_to_the_roots_own_server() {
        let root = "https://me:pw@history:18080";
        assert_eq!(resolved(root, "https://history:18080/history/app-1").unwrap(), format!("{root}/history/app-1"));
        for asked in [
            "https://history:18080.example.com/",
            "https://history:18080@example.com/",
            "http://history:18080/",
            "x@example.com",
        ] {
            assert_eq!(resolved(root, asked), None, "{asked}");
        }
        let signed = "abfss://logs@a.dfs.core.windows.net/spark?sig=x";
        assert_eq!(resolved(signed, "app-1").unwrap(), signed.replace('?', "/app-1?"));
    }
}
